package hook

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"
)

// maxReason bounds the hook's words in a sentence.
const maxReason = 1000

// request describes the write as a call of the agent's Write tool. It has every
// field that scripts commonly index, empty where a filesystem cannot know it.
func request(root, path string) []byte {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)       // scripts match the raw text too
	_ = encoder.Encode(map[string]any{ // strings always encode
		"hook_event_name": "PreToolUse",
		"session_id":      "denyfs",
		"transcript_path": "",
		"permission_mode": "default",
		"cwd":             root,
		"tool_name":       "Write",
		"tool_use_id":     "",
		"tool_input":      map[string]string{"file_path": path, "content": ""},
	})
	return line.Bytes()
}

// response is the part of a hook's output that can refuse or ask.
type response struct {
	Continue   *bool  `json:"continue"`
	StopReason string `json:"stopReason"`
	// Decision and Reason are the protocol's older spelling, which agents still honour.
	Decision string `json:"decision"`
	Reason   string `json:"reason"`
	Specific struct {
		Decision string `json:"permissionDecision"`
		Reason   string `json:"permissionDecisionReason"`
	} `json:"hookSpecificOutput"`
}

var verdicts = map[string]Verdict{
	"":        Allow,
	"allow":   Allow,
	"approve": Allow,
	"ask":     Ask,
	"defer":   Ask, // puts the call off until someone decides
	"deny":    Deny,
	"block":   Deny,
}

// decide reads the output of a hook that exited 0. Of two answers, the stricter holds.
func decide(output []byte) Decision {
	output = bytes.TrimSpace(output)
	if len(output) == 0 {
		return Decision{Verdict: Allow}
	}
	var r *response
	if err := json.Unmarshal(output, &r); err != nil || r == nil {
		return failure("its output is not the protocol's JSON object: %s", output)
	}
	if r.Continue != nil && !*r.Continue {
		return Decision{Reason: shortened(r.StopReason)}
	}
	verdict := Allow
	for _, word := range []string{r.Specific.Decision, r.Decision} {
		said, known := verdicts[word]
		if !known {
			return failure("it answered %q, and not allow, ask or deny", word)
		}
		verdict = min(verdict, said)
	}
	return Decision{Verdict: verdict, Reason: shortened(cmp.Or(r.Specific.Reason, r.Reason))}
}

// refusal reads the outputs of a hook that exited 2. Scripts put the protocol's JSON on either.
func refusal(stdout, stderr []byte) Decision {
	reasons := []string{reasonIn(stdout), cmp.Or(reasonIn(stderr), string(bytes.TrimSpace(stderr)))}
	reasons = slices.DeleteFunc(slices.Compact(reasons), func(reason string) bool { return reason == "" })
	return Decision{Reason: shortened(strings.Join(reasons, "; "))}
}

func reasonIn(output []byte) string {
	var r response
	_ = json.Unmarshal(output, &r) // Any other text has no reason in it.
	return strings.TrimSpace(cmp.Or(r.Specific.Reason, r.Reason, r.StopReason))
}

func shortened(text string) string {
	text = strings.TrimSpace(text)
	if len(text) > maxReason {
		return strings.ToValidUTF8(text[:maxReason], "") + "…"
	}
	return text
}
