package briefing

import (
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/denyfs/denyfs/internal/agents"
)

func brief(t *testing.T, line string, env []string, files map[string]string) *Briefing {
	args := strings.Fields(line)
	agent, err := agents.Find("", args)
	if err != nil {
		t.Fatal(err)
	}
	return New(Command{
		Agent: agent, Args: args, Env: env, Dir: "/h/p/sub", Project: "/h/p", Home: "/h",
		Read: func(path string) ([]byte, error) {
			if text, ok := files[path]; ok {
				return []byte(text), nil
			}
			return nil, fs.ErrNotExist
		},
	})
}

func TestTheNoteNeedsNoEscaping(t *testing.T) {
	if got := string(inJSON(agents.Note)); got != agents.Note {
		t.Errorf("in JSON it is %s", got)
	}
}

func TestAListKeepsThePersonsItems(t *testing.T) {
	const name, item = "CLAUDE_CODE_PLUGIN_DIRS", agents.Folder + "/claude"
	for own, want := range map[string]string{"": item, "/mine": "/mine:" + item} {
		if got := brief(t, "claude", []string{name + "=" + own}, nil).Env.Get(name); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTheMachinesSettingsSurvive(t *testing.T) {
	const file = "/etc/opencode/opencode.json"
	b := brief(t, "opencode", nil, map[string]string{file: "\ufeff{\"instructions\": [\"own\",], /* why */ \"n\": 12345678901234567890}"})
	if got := string(b.Files[file].Text); !strings.Contains(got, `["own","`+agents.NoteFile+`"],"n":12345678901234567890,`) {
		t.Errorf("got %s", got)
	}
	for _, text := range []string{"{", "[]", `{"instructions": "own"}`} {
		b := brief(t, "opencode", nil, map[string]string{file: text})
		if _, replaced := b.Files[file]; replaced || len(b.Notices) != 1 {
			t.Errorf("%s: replaced is %v, with the notices %q", text, replaced, b.Notices)
		}
	}
}

func TestTheNoteJoinsWhatAiderReads(t *testing.T) {
	files := map[string]string{"/h/.aider.conf.yml": "read: home.md", "/h/p/.aider.conf.yml": "read: [a.md, b.md]", "/h/p/sub/own.yml": "model: m"}
	for _, c := range []struct{ line, variable, want string }{
		{"aider", "", `"a.md","b.md",`},
		{"aider", "c.md", `"c.md",`},
		{"aider", "[c.md, d.md]", `"c.md","d.md",`},
		{"aider -c own.yml", "", ""},
		{"aider --config=/h/.aider.conf.yml", "", `"home.md",`},
	} {
		want := "[" + c.want + `"` + agents.NoteFile + `"]`
		if got := brief(t, c.line, []string{"AIDER_READ=" + c.variable}, files).Env.Get("AIDER_READ"); got != want {
			t.Errorf("%v: got %s", c, got)
		}
	}
	if got := brief(t, "aider --read e.md", nil, files).Args; !slices.Equal(got, []string{"aider", "--read", agents.NoteFile, "--read", "e.md"}) {
		t.Errorf("got %q", got)
	}
}
