package test

import (
	"encoding/base64"
	"strings"
)

// checkNoSecretInGit reads every file in .git that the view lists, and each that only the host does.
func (m *gitModel) checkNoSecretInGit() {
	const list = "find .git -type f ! -name '*.sample' 2> /dev/null"
	onHost := strings.Join(strings.Fields(m.mustDo(m.host, list)), " ")
	dump := "{ " + list + "; printf '%s\\n' " + onHost + "; } | sort -u | xargs cat 2> /dev/null | base64 -w0"
	for side, s := range map[string]*shell{"host": m.host, "view": m.view} {
		data, err := base64.StdEncoding.DecodeString(m.mustDo(s, dump))
		m.must(err)
		if found := holdsSecret(data); len(m.hidden) > 0 && found != (side == "host") || !strings.Contains(string(data), "refs/heads/") {
			m.fail("in %d bytes of the %s's .git, the secret is found: %t", len(data), side, found)
		}
	}
}
