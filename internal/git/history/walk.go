package history

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/denyfs/denyfs/internal/factbook"
	"github.com/denyfs/denyfs/internal/git/objects"
)

// Every commit in a store is scanned, reachable or not. So a walk leaves out whatever a parent has at the same path,
// and needs no list of the trees that it has seen.

const (
	// maxPaths and maxPathBytes bound the paths that a repository has ever had, which are all in memory.
	maxPaths     = 2_000_000
	maxPathBytes = 256 << 20
	// maxPath is the longest that git could check out. A blob that has only a longer one is stray.
	maxPath = 4096
	// maxSteps bounds the entries of one commit that differ from its parents'. A few small trees can spell billions.
	maxSteps = 1_000_000
	// maxHeld bounds the trees that one walk has in memory.
	maxHeld   = 256 << 20
	maxWalked = 1 << 16
)

var (
	errTooManyPaths = fmt.Errorf("its history has over %d paths, or over %d MiB of them", maxPaths, maxPathBytes>>20)
	errTooLargeTree = fmt.Errorf("a commit changes over %d files, or its trees take over %d MiB", maxSteps, maxHeld>>20)
)

type walkedTree struct {
	folder string
	id     objects.ID
	how    factbook.Fact
}

// A walk goes through the trees of one commit.
type walk struct {
	*scan
	// how is the kind of fact that names its blobs.
	how         factbook.Fact
	steps, held int
	// fromRef says that a ref names the tree, and no commit.
	fromRef bool
}

func (sc *scan) commitOrTag(id objects.ID, kind objects.Kind, data []byte, byView bool) error {
	w, links := walk{scan: sc, how: namedByHost}, objects.Links(data)
	switch {
	case byView:
		w.how = namedByView
	case len(links) == 1 && bytes.Contains(data, []byte("\n\nuntracked files on ")):
		w.how = namedByStash
	}
	var err error
	switch {
	case len(links) == 0:
	case kind == objects.Commit:
		err = w.commit(links[0], links[1:])
	case bytes.Contains(data, []byte("\ntype tree\n")):
		err = w.tree("", links[0], nil)
	case bytes.Contains(data, []byte("\ntype blob\n")):
		sc.book.Add(keyOf(links[0]), w.how)
	}
	if err = w.outcome(err); err == nil {
		sc.book.Add(keyOf(id), scanned|factbook.Fact(kind))
	}
	return err
}

// outcome lets the view's commit be as large as it likes. All that the view could put in one, it has had already.
func (w *walk) outcome(err error) error {
	if w.how == namedByView && errors.Is(err, errTooLargeTree) {
		return nil
	}
	return err
}

// commit goes only by parents in the store itself. A lender's are in another book.
func (w *walk) commit(tree objects.ID, parents []objects.ID) error {
	var before []objects.ID
	for _, parent := range parents {
		kind, data, err := w.reader.Read(parent)
		if err != nil && !isUnusable(err) {
			return err
		}
		if links := objects.Links(data); err == nil && kind == objects.Commit && len(links) > 0 {
			before = append(before, links[0])
		}
	}
	if slices.Contains(before, tree) {
		return nil
	}
	return w.tree("", tree, before)
}

func isUnusable(err error) bool {
	return errors.Is(err, objects.ErrMissing) || errors.Is(err, objects.ErrCorrupt)
}

// arrivedTree walks a tree that a commit named before the store had it, as in a partial clone or during a fetch.
func (sc *scan) arrivedTree(id objects.ID) error {
	for _, f := range slices.Clone(sc.factsOf(id)) {
		w := walk{scan: sc, how: namedByHost}
		switch kindOf(f) {
		case wantedByHost:
		case wantedByView:
			w.how = namedByView
		default:
			continue
		}
		if err := w.outcome(w.tree(sc.pathWith(pathOf(f)), id, nil)); err != nil {
			return err
		}
	}
	return nil
}

// read returns nothing if no store has such a tree.
func (w *walk) read(id objects.ID) (tree []byte, found bool, err error) {
	kind, tree, err := w.reader.Read(id)
	for i := 0; isUnusable(err) && i < len(w.lenders); i++ {
		kind, tree, err = w.lenders[i].Read(id)
	}
	if isUnusable(err) || err == nil && kind != objects.Tree {
		return nil, false, nil
	}
	if w.held += len(tree); w.held > maxHeld {
		return nil, false, errTooLargeTree
	}
	return tree, err == nil, err
}

// tree records the blobs below a folder, whose path is empty or ends in a slash, that none of its earlier trees has.
func (w *walk) tree(folder string, id objects.ID, before []objects.ID) error {
	whole := walkedTree{folder, id, w.how}
	if len(before) == 0 && w.walked[whole] {
		return nil
	}
	defer func(held int) { w.held = held }(w.held)
	tree, found, err := w.read(id)
	if err != nil {
		return err
	}
	if !found && w.how == namedByView {
		return w.record(id, wantedByView, folder)
	}
	if !found {
		return w.record(id, wantedByHost, folder)
	}
	earlier := make([][]byte, len(before))
	for i := range before {
		if earlier[i], _, err = w.read(before[i]); err != nil {
			return err
		}
	}
	if err := w.entries(folder, tree, len(id), earlier); err != nil || len(before) > 0 {
		return err
	}
	if len(w.walked) == maxWalked {
		clear(w.walked)
	}
	w.walked[whole] = true
	return nil
}

func (w *walk) entries(folder string, tree []byte, idSize int, earlier [][]byte) error {
	for entry, ok := objects.FirstEntry(tree, idSize); ok; entry, ok = objects.FirstEntry(tree, idSize) {
		tree = tree[len(entry.Raw):]
		before, unchanged := advance(earlier, &entry)
		if unchanged {
			continue
		}
		if w.steps++; w.steps > maxSteps {
			return errTooLargeTree
		}
		var err error
		switch {
		case len(folder)+len(entry.Name) > maxPath:
		case entry.Kind == objects.Tree:
			err = w.tree(folder+string(entry.Name)+"/", objects.ID(entry.ID), before)
		case entry.Kind == objects.Blob && w.fromRef:
			err = w.recordFromRef(objects.ID(entry.ID), folder+string(entry.Name))
		case entry.Kind == objects.Blob:
			err = w.record(objects.ID(entry.ID), w.how, folder+string(entry.Name))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// advance takes each earlier tree past an entry's name. It reports whether one has the very entry, or else returns their folders of that name.
func advance(earlier [][]byte, entry *objects.TreeEntry) (folders []objects.ID, unchanged bool) {
	for i, rest := range earlier {
		if bytes.HasPrefix(rest, entry.Raw) {
			earlier[i], unchanged = rest[len(entry.Raw):], true
			continue
		}
		for old, ok := objects.FirstEntry(rest, len(entry.ID)); ok; old, ok = objects.FirstEntry(rest, len(entry.ID)) {
			order := old.Compare(entry)
			if order > 0 {
				break
			}
			rest, unchanged = rest[len(old.Raw):], unchanged || bytes.Equal(old.Raw, entry.Raw)
			if order == 0 {
				if old.Kind == objects.Tree {
					folders = append(folders, objects.ID(old.ID))
				}
				break
			}
		}
		earlier[i] = rest
	}
	return folders, unchanged
}

// record adds a fact that has a path.
func (sc *scan) record(id objects.ID, kind factbook.Fact, path string) error {
	if !sc.book.Noted(path) {
		if err := sc.learnPaths(); err != nil {
			return err
		}
		sc.book.Note(path)
	}
	sc.book.Add(keyOf(id), kind|hashOf(path))
	return sc.breathe()
}

// isFolderPath is true only of a wanted tree's.
func isFolderPath(path string) bool { return path == "" || path[len(path)-1] == '/' }

// learnPaths takes in the book's new notes.
func (s *store) learnPaths() error {
	for _, path := range s.book.Notes()[s.learned:] {
		s.learned++
		s.wantsTrees = s.wantsTrees || isFolderPath(path)
		s.pathBytes += len(path)
	}
	if s.learned > maxPaths || s.pathBytes > maxPathBytes {
		return errTooManyPaths
	}
	return nil
}

// pathWith returns the path that has a hash. Most starts need none but those that a row matches, and so hash no others.
func (s *store) pathWith(hash pathHash) string {
	notes := s.book.Notes()
	for ; s.paths[hash] == "" && s.hashed < len(notes); s.hashed++ {
		s.hashPath(notes[s.hashed])
	}
	return s.paths[hash]
}

func (s *store) hashPath(path string) pathHash {
	if s.paths == nil {
		s.paths = map[pathHash]string{}
	}
	hash := hashOf(path)
	s.paths[hash] = path
	return hash
}
