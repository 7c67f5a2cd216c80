package tokens

import (
	"cmp"
	"slices"
	"strings"

	"github.com/denyfs/denyfs/internal/git/gitfiles"
	"github.com/denyfs/denyfs/internal/secretname"
)

// maskedSetting stands for a line that is left out. git keeps a comment where it is, which says where the line goes back.
const maskedSetting = "\t# A setting here is masked by denyfs.\n"

var (
	// keyNames look secret, but only say which key to use.
	keyNames = []string{"signingkey", "sslkey", "proxysslkey"}
	// inlinePassword finds a credential helper that is a script with the password in it.
	inlinePassword = lazy(`password=["']?[^\s"'$%` + "`]")
)

// GitConfig is the [Stripper] of git's configuration.
func GitConfig(text string) (string, error) {
	lines, err := gitfiles.ConfigLines([]byte(text))
	if err != nil && !mayHoldCredential(text) {
		return text, nil // git says what is wrong with it, and it can be mended.
	}
	if err != nil {
		return "", err
	}
	var whole, shown strings.Builder
	for _, line := range lines {
		whole.WriteString(line.Text)
		shown.WriteString(shownLine(line))
	}
	if shown.String() == whole.String() {
		return text, nil
	}
	return shown.String(), nil
}

// mayHoldCredential is for a text that does not parse.
func mayHoldCredential(text string) bool {
	return strings.Contains(text, "@") || slices.ContainsFunc(strings.Split(text, "\n"), func(line string) bool {
		return secretname.Variable(line[:strings.LastIndexByte(line, '=')+1])
	})
}

func withoutWebLogins(text string) string {
	return secretname.WithoutLogins(text, secretname.IsWebLogin)
}

func shownLine(line gitfiles.Line) string {
	shown := withoutWebLogins(line.Text)
	if line.Header {
		return shown
	}
	setting := line.Setting
	if setting == nil {
		// It may be a setting that was commented out.
		lines, _ := gitfiles.ConfigLines([]byte(strings.TrimLeft(shown, "#; \t")))
		if len(lines) > 0 && lines[0].Setting != nil && isGitCredential(*lines[0].Setting) {
			return maskedSetting
		}
		return shown
	}
	name, want := settingOf(*setting), withoutWebLogins(setting.Value)
	if isGitCredential(*setting) {
		return maskedSetting
	}
	if name == "proxy" {
		want = cleanValue(name, want)
		shown = strings.Replace(shown, setting.Value, want, 1)
	}
	// Quotes or a backslash can part a URL, so it is git's reading of the result that counts.
	if again, err := gitfiles.ParseConfig([]byte(shown)); err != nil || len(again) != 1 || again[0].Value != want {
		return maskedSetting
	}
	return shown
}

func settingOf(s gitfiles.Setting) string { return s.Key[strings.LastIndexByte(s.Key, '.')+1:] }

func isGitCredential(s gitfiles.Setting) bool {
	name := settingOf(s)
	if name == "helper" {
		return inlinePassword().MatchString(s.Value)
	}
	return secretname.Variable(name) && isCredential(name, s.Value) && !slices.Contains(keyNames, name) && !strings.HasPrefix(s.Key, "alias.")
}

// A maskedLine is a line of the host's file, as the view showed it.
type maskedLine struct{ section, real string }

// RestoreGitConfig returns what to store for a config that git made from the mask of the host's:
// the saved text, with the host's line in place of each that git left as it was shown.
func RestoreGitConfig(hosts, saved string) (string, error) {
	before, err := gitfiles.ConfigLines([]byte(hosts))
	if err != nil {
		return "", err
	}
	after, err := gitfiles.ConfigLines([]byte(saved))
	if err != nil {
		return "", err
	}
	unused := map[string][]maskedLine{}
	for _, line := range before {
		shown := strings.TrimSpace(shownLine(line))
		unused[shown] = append(unused[shown], maskedLine{withoutWebLogins(line.Section), line.Text})
	}
	restored := make([]string, len(after))
	restore := func(fits func(gitfiles.Line, maskedLine) bool) {
		for i, line := range after {
			shown := strings.TrimSpace(line.Text)
			at := slices.IndexFunc(unused[shown], func(masked maskedLine) bool { return fits(line, masked) })
			if restored[i] == "" && shown != "" && at >= 0 {
				restored[i] = strings.Replace(line.Text, shown, strings.TrimSpace(unused[shown][at].real), 1)
				unused[shown] = slices.Delete(unused[shown], at, at+1)
			}
		}
	}
	restore(func(line gitfiles.Line, masked maskedLine) bool { return line.Section == masked.section })
	// git remote rename moves a URL to another section. Its login is still sent only to the host that the line names.
	restore(func(line gitfiles.Line, masked maskedLine) bool {
		return line.Setting != nil && strings.HasPrefix(line.Section, "remote.") && strings.HasPrefix(masked.section, "remote.")
	})
	for i, line := range after {
		restored[i] = cmp.Or(restored[i], line.Text)
	}
	return strings.Join(restored, ""), nil
}
