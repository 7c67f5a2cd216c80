package history

import (
	"slices"

	"github.com/denyfs/denyfs/internal/factbook"
	"github.com/denyfs/denyfs/internal/git/objects"
	"github.com/denyfs/denyfs/internal/git/revisions"
)

// Some tools keep a blob or a tree under a ref, with no commit, and git fails if a ref's object is absent.
// The view can write any ref, but not with an id that it has never been shown. So a ref speaks only for a blob that is new to the book.

// followRefs finds what the refs name, once in a scan, and walks the trees among that.
func (sc *scan) followRefs() error {
	if sc.targets != nil {
		return nil
	}
	sc.targets = map[objects.ID]bool{}
	for _, gitDir := range sc.gitDirs() {
		refs := revisions.Open(sc.guard.config.Life, sc.guard.config.Finder, gitDir)
		for _, id := range refs.Targets() {
			sc.targets[id] = true
		}
		refs.Close()
	}
	for id := range sc.targets {
		followed := keyOfFile("ref " + id.String())
		if sc.book.Has(keyOf(id), scanned|factbook.Fact(objects.Commit)) || sc.book.Has(followed, scanned) {
			continue
		}
		kind, _, err := sc.reader.Read(id)
		if objects.Moved(err) {
			return err
		} else if err != nil {
			continue // What it would have named is stray.
		}
		if w := (walk{scan: sc, how: namedByView, fromRef: true}); kind == objects.Tree {
			if err := w.outcome(w.tree("", id, nil)); err != nil {
				return err
			}
		}
		sc.book.Add(followed, scanned)
	}
	return nil
}

func (sc *scan) recordFromRef(id objects.ID, path string) error {
	switch facts := sc.factsOf(id); {
	case len(facts) == 0:
		return sc.record(id, namedByHost, path)
	case slices.Contains(facts, stray):
		return nil
	}
	return sc.record(id, namedByView, path)
}
