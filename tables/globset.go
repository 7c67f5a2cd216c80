package tables

import (
	"cmp"
	"slices"

	"github.com/bmatcuk/doublestar/v4"
)

// globSet finds which of many globs match a name, without trying them all.
// Each glob is filed under a clue: a run of plain text that every name it matches must hold.
// One pass over the name (Aho and Corasick's) finds the clues in it, and only their globs are tried.
type globSet struct {
	globs    []globEdge
	clueless []int32
	first    *[256]int32 // the states that follow state 0, which most bytes of most names start from
	states   []clueState
	filed    [][]int32 // lists of globs, by clueState.filed
}

type globEdge struct {
	glob string
	to   *trieNode
}

// clueState is a prefix of some clue. State 0 is the empty one, and doubles as "none".
type clueState struct {
	child, sibling int32
	fallback       int32 // the longest proper suffix that is also a state
	clue           int32 // the longest suffix that is a whole clue
	filed          int32
	last           byte
}

const (
	// nameEdge stands for either end of a name in a clue, as no name can hold it.
	nameEdge = '/'
	// maxClue bounds the states that one glob adds.
	maxClue = 48
	// fewGlobs can be tried one by one for less than an index costs.
	fewGlobs = 3
)

// index files the globs, each under whichever of its clues the fewest others share.
func (s *globSet) index() {
	clues := make([][]string, len(s.globs))
	shared := map[string]int{}
	if len(s.globs) > fewGlobs {
		s.first, s.states, s.filed = new([256]int32), make([]clueState, 1), make([][]int32, 1)
		for i, edge := range s.globs {
			clues[i] = cluesOf(edge.glob)
			for _, clue := range clues[i] {
				shared[clue]++
			}
		}
	}
	rarerThenLonger := func(a, b string) int { return cmp.Or(shared[a]-shared[b], len(b)-len(a)) }
	for i := range s.globs {
		if len(clues[i]) > 0 {
			s.file(slices.MinFunc(clues[i], rarerThenLonger), int32(i))
		} else {
			s.clueless = append(s.clueless, int32(i))
		}
	}
	if s.first != nil {
		s.linkFallbacks()
	}
}

// cluesOf returns the runs of plain text outside a glob's braces.
func cluesOf(glob string) []string {
	var clues []string
	run := []byte{nameEdge}
	end := func() {
		if len(run) > 0 && string(run) != string(nameEdge) {
			clues = append(clues, string(run[:min(len(run), maxClue)]), string(run[max(len(run)-maxClue, 0):]))
		}
		run = run[:0]
	}
	depth := 0
	for _, token := range tokens(glob) {
		switch {
		case token == "{":
			depth++
			end()
		case token == "}":
			depth--
		case isWildcard(token):
			end()
		case depth == 0:
			run = append(run, token[len(token)-1])
		}
	}
	run = append(run, nameEdge)
	end()
	return clues
}

func (s *globSet) file(clue string, glob int32) {
	at := int32(0)
	for i := range len(clue) {
		next := s.child(at, clue[i])
		if next == 0 {
			next = int32(len(s.states))
			s.states = append(s.states, clueState{last: clue[i], sibling: s.states[at].child})
			s.states[at].child = next
			if at == 0 {
				s.first[clue[i]] = next
			}
		}
		at = next
	}
	state := &s.states[at]
	if state.filed == 0 {
		state.clue, state.filed = at, int32(len(s.filed))
		s.filed = append(s.filed, nil)
	}
	s.filed[state.filed] = append(s.filed[state.filed], glob)
}

// linkFallbacks works breadth first, as a state's fallback is shorter than it.
func (s *globSet) linkFallbacks() {
	queue := make([]int32, 1, len(s.states))
	for i := 0; i < len(queue); i++ {
		parent := queue[i]
		for at := s.states[parent].child; at != 0; at = s.states[at].sibling {
			state := &s.states[at]
			if parent != 0 {
				state.fallback = s.advance(s.states[parent].fallback, state.last)
			}
			if state.clue == 0 {
				state.clue = s.states[state.fallback].clue
			}
			queue = append(queue, at)
		}
	}
}

func (s *globSet) child(at int32, c byte) int32 {
	if at == 0 {
		return s.first[c]
	}
	at = s.states[at].child
	for at != 0 && s.states[at].last != c {
		at = s.states[at].sibling
	}
	return at
}

func (s *globSet) advance(at int32, c byte) int32 {
	for ; at != 0; at = s.states[at].fallback {
		if next := s.child(at, c); next != 0 {
			return next
		}
	}
	return s.first[c]
}

// match appends the node that each glob matching name leads to.
func (s *globSet) match(name string, found []*trieNode) []*trieNode {
	found = s.try(s.clueless, name, found)
	if s.first == nil {
		return found
	}
	tried := make([]int32, 0, 8)
	at := s.first[nameEdge]
	for i := range len(name) + 1 {
		c := byte(nameEdge)
		if i < len(name) {
			c = name[i]
		}
		at = s.advance(at, c)
		for clue := s.states[at].clue; clue != 0 && !slices.Contains(tried, clue); clue = s.states[s.states[clue].fallback].clue {
			tried = append(tried, clue)
			found = s.try(s.filed[s.states[clue].filed], name, found)
		}
	}
	return found
}

func (s *globSet) try(globs []int32, name string, found []*trieNode) []*trieNode {
	for _, i := range globs {
		if edge := &s.globs[i]; doublestar.MatchUnvalidated(edge.glob, name) {
			found = append(found, edge.to)
		}
	}
	return found
}
