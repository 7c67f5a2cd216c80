package hook

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// script writes a hook into a new folder, whose name a shell would split.
func script(t *testing.T, body string) (program, root string) {
	t.Helper()
	root = t.TempDir()
	program = filepath.Join(root, "my hook; true")
	if err := os.WriteFile(program, []byte("#!/bin/bash\n"+body+"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	return program, root
}

func answer(decision string) string {
	return `echo '{"hookSpecificOutput":{"permissionDecision":"` + decision + `","permissionDecisionReason":"why"}}'`
}

func TestDecisions(t *testing.T) {
	for body, want := range map[string]Decision{
		"":                         {Verdict: Allow},
		"echo; echo noise >&2":     {Verdict: Allow},
		`echo '{"continue":true}'`: {Verdict: Allow},
		answer("allow"):            {Verdict: Allow, Reason: "why"},
		answer("ask"):              {Verdict: Ask, Reason: "why"},
		answer("deny"):             {Reason: "why"},
		"exec > >(sleep 0.05; cat); " + answer("deny"):                                    {Reason: "why"},
		answer("allow") + "; echo no >&2; exit 2":                                         {Reason: "no"},
		"yes | head -c 1000000 >&2; exit 2":                                               {Reason: "…"},
		`echo '{"decision":"block","reason":"old"}'`:                                      {Reason: "old"},
		`echo '{"continue":false,"stopReason":"stop"}'`:                                   {Reason: "stop"},
		`echo '{"decision":"block","hookSpecificOutput":{"permissionDecision":"allow"}}'`: {},
		answer("deny") + "; exit 2":                                                       {Reason: "why"},
		answer("deny") + "; echo no >&2; exit 2":                                          {Reason: "why; no"},
		`echo '{"reason":"a \u0062"}' >&2; exit 2`:                                        {Reason: "a b"},
		answer("maybe"):              {Failed: true, Reason: `"maybe"`},
		answer("allow") + "; exit 1": {Failed: true, Reason: "exit status 1"},
		"kill -9 $$":                 {Failed: true, Reason: "killed"},
		"echo fine":                  {Failed: true, Reason: "not the protocol's JSON"},
		"echo null":                  {Failed: true, Reason: "not the protocol's JSON"},
		"echo '{}{}'":                {Failed: true, Reason: "not the protocol's JSON"},
		"yes '' | head -c 1000000":   {Failed: true, Reason: "more than 64 KiB"},
	} {
		program, root := script(t, body)
		got := Run(t.Context(), nil, program, root, "/p/f")
		if got.Verdict != want.Verdict || got.Failed != want.Failed || !strings.Contains(got.Reason, want.Reason) || len(got.Reason) > 2*maxReason {
			t.Errorf("%s: got %+v, want %+v", body, got, want)
		}
	}
}

func TestMissingProgramRefuses(t *testing.T) {
	root := t.TempDir()
	if got := Run(t.Context(), nil, root+"/none", root, "/p/f"); got.Verdict != Deny || !got.Failed {
		t.Errorf("got %+v", got)
	}
}

func TestRequest(t *testing.T) {
	program, root := script(t, `[ $# = 0 ] && [ "$CLAUDE_PROJECT_DIR" -ef . ] && cat > request`)
	path := "/p/$(touch x) \"<a>\"\n"
	if got := Run(t.Context(), nil, program, root, path); got.Verdict != Allow {
		t.Fatalf("got %+v", got)
	}
	data, _ := os.ReadFile(filepath.Join(root, "request"))
	var got struct {
		Event string            `json:"hook_event_name"`
		Tool  string            `json:"tool_name"`
		Input map[string]string `json:"tool_input"`
		Cwd   string            `json:"cwd"`
	}
	err := json.Unmarshal(data, &got)
	if err != nil || got.Event != "PreToolUse" || got.Tool != "Write" || got.Input["file_path"] != path || got.Cwd != root {
		t.Errorf("%s: %v", data, err)
	}
}

func eventually(t *testing.T, what string, probe func() bool) {
	t.Helper()
	for deadline := time.Now().Add(10 * time.Second); !probe(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never happened: %s", what)
		}
	}
}

func TestNoChildOutlivesTheHook(t *testing.T) {
	for ending, want := range map[string]Verdict{"wait": Deny, "exit 0": Allow} {
		program, root := script(t, "sleep 600 & echo $! > pid; "+ending)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		decided := make(chan Decision, 1)
		go func() { decided <- Run(ctx, nil, program, root, "/p/f") }()
		var pid []byte
		eventually(t, "the child's start", func() bool {
			pid, _ = os.ReadFile(filepath.Join(root, "pid"))
			return len(pid) > 0
		})
		if want == Deny {
			cancel()
		}
		if got := <-decided; got.Verdict != want {
			t.Errorf("%s: got %+v", ending, got)
		}
		eventually(t, "the child's end", func() bool {
			stat, err := os.ReadFile("/proc/" + strings.TrimSpace(string(pid)) + "/stat")
			return err != nil || strings.Contains(string(stat), ") Z ")
		})
	}
}

func TestSilenceRefuses(t *testing.T) {
	program, root := script(t, "sleep 600")
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if got := Run(ctx, nil, program, root, "/p/f"); got.Verdict != Deny || !got.Failed {
		t.Errorf("got %+v", got)
	}
}

func FuzzDecide(f *testing.F) {
	for _, seed := range []string{"", "null", `{"decision":"approve"}`, `{"hookSpecificOutput":{"permissionDecision":"ask"}}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, output []byte) {
		text := strings.TrimSpace(string(output))
		if got := decide(output); got.Verdict != Deny && (got.Failed || text != "" && !json.Valid([]byte(text))) {
			t.Fatalf("%q gave %+v", output, got)
		}
	})
}
