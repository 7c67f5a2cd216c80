package test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
)

type object = map[string]any

// toolCall is one thing that the scripted model asks for.
type toolCall struct {
	tool  string
	input object
}

// errand is the model's part in one session, and what the agent sent it.
type errand struct {
	// prompt is unique, and tells the model which errand a request belongs to.
	prompt string
	calls  []toolCall
	// turns has the last request that was answered with each call, and then with the closing words.
	turns []string
	// credentials are the headers that may hold a key.
	credentials string
}

// scriptedModel speaks as much of Anthropic's and OpenAI's streaming APIs as Claude Code and Codex need.
type scriptedModel struct {
	mu      sync.Mutex
	errands []*errand
}

func (m *scriptedModel) expect(calls []toolCall) *errand {
	m.mu.Lock()
	defer m.mu.Unlock()
	d := &errand{prompt: fmt.Sprintf("errand-%d-begins", len(m.errands)), calls: calls}
	m.errands = append(m.errands, d)
	return d
}

// next returns the call that answers a request, with its id, or nil if words are enough.
func (m *scriptedModel) next(request *http.Request, body string) (*toolCall, string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var offer struct{ Tools []any }
	if json.Unmarshal([]byte(body), &offer) != nil || len(offer.Tools) == 0 {
		return nil, "aside" // such as for a session's title
	}
	for n := len(m.errands) - 1; n >= 0; n-- { // A resumed session holds the earlier prompts too.
		d := m.errands[n]
		if !strings.Contains(body, d.prompt) {
			continue
		}
		id := func(turn int) string { return fmt.Sprintf("call_%d_%d_id", n, turn) }
		turn := 0
		for turn < len(d.calls) && strings.Contains(body, id(turn)) {
			turn++
		}
		d.turns = append(d.turns[:min(turn, len(d.turns))], body)
		d.credentials = request.Header.Get("Authorization") + request.Header.Get("X-Api-Key")
		if turn < len(d.calls) {
			return &d.calls[turn], id(turn)
		}
		return nil, id(turn)
	}
	return nil, "unexpected"
}

func (m *scriptedModel) ServeHTTP(out http.ResponseWriter, request *http.Request) {
	events, known := map[string]func(*toolCall, string) []object{"/v1/messages": messageEvents, "/v1/responses": responseEvents}[request.URL.Path]
	body, err := io.ReadAll(request.Body)
	if !known || err != nil {
		http.NotFound(out, request)
		return
	}
	out.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events(m.next(request, string(body))) {
		fmt.Fprintf(out, "event: %s\ndata: %s\n\n", event["type"], encoded(event))
	}
}

func encoded(value object) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func messageEvents(call *toolCall, id string) []object {
	usage := object{"input_tokens": 1, "output_tokens": 1}
	start, piece, reason := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": "Finished."}, "end_turn"
	if call != nil {
		start = object{"type": "tool_use", "id": id, "name": call.tool, "input": object{}}
		piece, reason = object{"type": "input_json_delta", "partial_json": encoded(call.input)}, "tool_use"
	}
	return []object{
		{"type": "message_start", "message": object{"id": "of_" + id, "role": "assistant", "model": "scripted", "content": []any{}, "usage": usage}},
		{"type": "content_block_start", "index": 0, "content_block": start},
		{"type": "content_block_delta", "index": 0, "delta": piece},
		{"type": "content_block_stop", "index": 0},
		{"type": "message_delta", "delta": object{"stop_reason": reason}, "usage": usage},
		{"type": "message_stop"},
	}
}

func responseEvents(call *toolCall, id string) []object {
	item := object{"type": "message", "role": "assistant", "content": []object{{"type": "output_text", "text": "Finished."}}}
	if call != nil {
		item = object{"type": "function_call", "call_id": id, "name": call.tool, "arguments": encoded(call.input)}
	}
	return []object{{"type": "response.output_item.done", "item": item}, {"type": "response.completed", "response": object{"id": "of_" + id}}}
}
