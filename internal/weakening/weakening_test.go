package weakening

import "testing"

var cases = []struct {
	before, after string
	weaker        bool
}{
	{`{"permissions": {"deny": ["a", "b"]}}`, `{"permissions": {"deny": ["b", "c", "a"], "allow": ["x"]}, "model": "m"}`, false},
	{`{"permissions": {"deny": ["a", "b"]}}`, `{"permissions": {"deny": ["a"]}}`, true},
	{`{"permissions": {"deny": ["a"]}}`, `{"permissions": {"deny": "a"}}`, true},
	{`{"permissions": {"deny": ["a"]}}`, `{"permissions/deny": ["a"]}`, true},
	{`{"permissions": {"deny": ["a"]}}`, `{"permissions": {"deny": ["a"]}, "permissions": {}}`, true},
	{`{"permissions": {"deny": ["a"]}}`, `permissions.deny = ["a"]`, true},
	{`{"permissions": {"deny": ["a"]}}`, `{"permissions": {"deny": ["a"]}} junk`, true},
	{`{"permissions": {"deny": ["a"]}}`, `{"permissions": {"deny": ["a"]}} // A comment.` + "\n", true},
	{"\ufeff{\"permissions\": {\"deny\": [\"a\"],},} // Mine.\n", ``, true},
	{`{"model": "m"}`, ``, false},
	{`{"sandbox": {"enabled": true}}`, `{}`, true},
	{`{"sandbox": {"enabled": true}}`, `{"sandbox": {"enabled": "true"}}`, true},
	{`{}`, `{"sandbox": {"enabled": true, "autoAllowBashIfSandboxed": true}}`, false},
	{``, `{"sandbox": {"enabled": false}}`, true},
	{``, `{"sandbox": {"excludedCommands": ["sh"]}}`, true},
	{`{"sandbox": {"excludedCommands": ["sh", "git"]}}`, `{"sandbox": {"excludedCommands": ["git"]}}`, false},
	{`{"sandbox": {"credentials": {"files": [{"path": "~/k", "mode": "deny"}]}}}`, `{"sandbox": {"credentials": {"files": []}}}`, true},
	{`{"permission": {"read": {"a/*.env": "deny"}}}`, `{"permission": {"read": {"a/*.env": "allow"}}}`, true},
	{`{"tools": {"sandbox": "docker"}}`, `{"tools": {"sandbox": false}}`, true},
	{`model = "m"`, "model = \"n\"\n[projects.\"/a\"]\ntrust_level = \"trusted\"", false},
	{`model = "m"`, "[profiles.p]\nsandbox_mode = \"danger-full-access\"", true},
	{`sandbox_mode = "read-only"`, `sandbox_mode = "workspace-write"`, true},
	{``, "[sandbox_workspace_write]\nnetwork_access = true", true},
	{"model: m\n", "model: n\n", false},
}

func TestCheck(t *testing.T) {
	for _, c := range cases {
		if err := Check([]byte(c.before), []byte(c.after)); (err != nil) != c.weaker {
			t.Errorf("from %s to %s: got %v", c.before, c.after, err)
		}
	}
}

func FuzzNothingIsWeakerThanItself(f *testing.F) {
	for _, c := range cases {
		f.Add([]byte(c.after))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if err := Check(text, text); err != nil {
			t.Error(err)
		}
	})
}
