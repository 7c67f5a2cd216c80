package environ

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/denyfs/denyfs/internal/agents"
)

func TestApply(t *testing.T) {
	const token = "0123456789abcdefgh"
	for _, c := range []struct{ env, passed, leftOut string }{
		{"A_TOKEN=" + token + " COPY=Bearer:" + token + " EMPTY_KEY= NO_AUTH=1 MINE_KEY=x", "EMPTY_KEY= NO_AUTH=1 MINE_KEY=x", "A_TOKEN COPY"},
		{"A=amqp://me:pw@a B=ssh://git@a C=https://a/?token=1 D=https://a:80/@b https_proxy=http://me:pw@a", "B=ssh://git@a D=https://a:80/@b https_proxy=http://me:pw@a", "A C"},
		{"FROM_FILE=x PATH=/bin DIRENV_DIFF=x", "PATH=/bin", "DIRENV_DIFF FROM_FILE"},
		{"DIRENV_DIFF=x", "", ""},
		{"GIT_CONFIG_KEY_0=user.name GIT_CONFIG_VALUE_0=me", "GIT_CONFIG_KEY_0=user.name GIT_CONFIG_VALUE_0=me", ""},
		{"GIT_CONFIG_KEY_0=http.extraHeader GIT_CONFIG_VALUE_0=x", "GIT_CONFIG_KEY_0=denyfs.leftOut GIT_CONFIG_VALUE_0=true", "GIT_CONFIG_VALUE_0"},
		{"GIT_CONFIG_KEY_1=url.https://x@a/.insteadOf GIT_CONFIG_VALUE_1=a:", "GIT_CONFIG_KEY_1=denyfs.leftOut GIT_CONFIG_VALUE_1=true", "GIT_CONFIG_KEY_1"},
	} {
		passed, leftOut := Filter{Keep: []string{"MINE_*"}, Withheld: []string{"FROM_FILE", "PATH"}}.Apply(strings.Fields(c.env))
		if strings.Join(passed, " ") != c.passed || strings.Join(leftOut, " ") != c.leftOut {
			t.Errorf("%s: passed %q, left out %q", c.env, passed, leftOut)
		}
	}
}

func write(t *testing.T, folder string, files map[string]string) {
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestConnectionStringsAreLeftOut(t *testing.T) {
	for value, want := range map[string]bool{
		"Server=db;User Id=me;Password=x": true, "host=db password=x": true, "me:x@tcp(db)/shop": true, "AccountName=a;AccountKey=eA==": true,
		"host=db password=": false, "me@tcp(db)/shop": false, "a=1 password=$P": false, "-Da=1 -Djavax.net.ssl.trustStorePassword=changeit": false,
	} {
		if got := (Filter{}).LeavesOut("DB", value); got != want {
			t.Errorf("%q is left out: %v", value, got)
		}
	}
}

func TestEnvFiles(t *testing.T) {
	folder := t.TempDir()
	write(t, folder, map[string]string{
		".envrc":       "use flake\nexport A=x7 PORT=80\n# export OLD=x7\nif true; then export B='x7' DEBUG=true; fi\nexport REGION=north\n",
		".env.example": "REGION=north\n",
	})
	got := EnvFiles(folder, func(path string) bool { return !strings.HasSuffix(path, ".example") })
	if names := got[folder+"/.envrc"]; len(got) != 1 || !slices.Equal(names, []string{"A", "B"}) {
		t.Errorf("got %q", got)
	}
}

func TestSettingsNameVariablesButNotThoseThatTheyRestrict(t *testing.T) {
	folder := t.TempDir()
	write(t, folder, map[string]string{
		"config.toml": "# OLD_KEY\n[model_providers.a]\nenv_key = 'WORK_KEY'\n[shell_environment_policy]\nexclude = ['BARRED_KEY']\n",
		"settings.json": `{"apiKeyHelper": "echo $WORK_KEY", "env": {"CLAUDE_CODE_USE_BEDROCK": "1"},
			"sandbox": {"credentials": {"envVars": [{"name": "BARRED_KEY"}]}}}`,
	})
	env := []string{"HOME=/nowhere", "CODEX_HOME=" + folder, "CLAUDE_CONFIG_DIR=" + folder, "WORK_KEY=x", "OLD_KEY=x", "BARRED_KEY=x", "AWS_SESSION_TOKEN=x"}
	for name, want := range map[string]string{"codex": "AWS_SESSION_TOKEN BARRED_KEY OLD_KEY", "claude": "BARRED_KEY OLD_KEY"} {
		agent, _ := agents.Find(name, nil)
		if _, leftOut := (Filter{Keep: NeededBy(agent, env)}).Apply(env); strings.Join(leftOut, " ") != want {
			t.Errorf("%s: left out %q", name, leftOut)
		}
	}
}
