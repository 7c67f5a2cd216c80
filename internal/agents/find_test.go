package agents

import (
	"strings"
	"testing"
)

func TestAgentIsKnownByItsCommandLine(t *testing.T) {
	for line, want := range map[string]*Profile{
		"claude --resume":                         claude,
		"/home/me/.local/bin/claude":              claude,
		"npx -y @anthropic-ai/claude-code@latest": claude,
		"env A=1 codex exec claude":               codex,
		"uvx --from aider-chat aider":             aider,
		"cat claude":                              nil,
		"npx prettier claude":                     nil,
		"claudette":                               nil,
		"npx":                                     nil,
		"":                                        nil,
	} {
		if got, err := Find("", strings.Fields(line)); got != want || err != nil {
			t.Errorf("%q: got %v, %v", line, got, err)
		}
	}
}

func TestANameBeatsTheCommandLine(t *testing.T) {
	if got, err := Find("codex", []string{"claude"}); got != codex || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := Find("cladue", []string{"claude"}); err == nil || !strings.Contains(err.Error(), "claude, codex") {
		t.Errorf("an unknown name gives %v, and should list the known ones", err)
	}
}
