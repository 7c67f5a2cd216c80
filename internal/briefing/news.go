package briefing

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"github.com/denyfs/denyfs/internal/audit"
	"github.com/denyfs/denyfs/internal/host"
)

// maxNews bounds the hook's work after a flood. The latest refusals count.
const maxNews = 100

// News tells the agent's hook of the refusals since its last call. Like .denyfs-refusals, it goes by
// nothing that shows whether a hidden name exists.
//
// Every tool probes for files that it can do without. So a refusal outside the project, and any
// that was told before, is only for a call that names the path, in its input or its result.
type News struct {
	Log           *audit.Log
	Project, Home string

	mu sync.Mutex
	// counts has how often each sentence had been given at the last call.
	counts map[string]int
}

// Take returns the lines that the hook reads: a word, a tab and a sentence. An empty word is in every call.
func (n *News) Take() []byte {
	n.mu.Lock()
	defer n.mu.Unlock()
	var lines bytes.Buffer
	counts, told := map[string]int{}, 0
	for _, refusal := range slices.Backward(n.Log.Summary()) {
		before := n.counts[refusal.Sentence]
		counts[refusal.Sentence] = refusal.Count
		if refusal.Count == before || told == maxNews {
			continue
		}
		told++
		words := []string{""}
		if before > 0 || !host.Holds(n.Project, refusal.Path) {
			words = n.spellings(refusal.Path)
		}
		for _, word := range words {
			fmt.Fprintf(&lines, "%s\t%s\n", inJSON(word), inJSON(refusal.Sentence))
		}
	}
	n.counts = counts
	return lines.Bytes()
}

// spellings returns the ways in which a call may name a path.
func (n *News) spellings(path string) []string {
	if host.Holds(n.Project, path) {
		return []string{filepath.Base(path)}
	}
	words := []string{path}
	if relative, err := filepath.Rel(n.Project, path); err == nil {
		words = append(words, relative)
	}
	if n.Home != "" && host.Holds(n.Home, path) {
		words = append(words, "~"+path[len(n.Home):], "HOME"+path[len(n.Home):])
	}
	return words
}

// inJSON spells text as it is between the quotes of a JSON string, which has no tab and no newline.
func inJSON(text string) []byte {
	var quoted bytes.Buffer
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // Strings always encode.
	return quoted.Bytes()[1 : quoted.Len()-len("\"\n")]
}
