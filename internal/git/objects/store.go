package objects

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// maxEntries bounds the names in one of a store's folders.
const maxEntries = 100_000

var errSymlink = errors.New("it is a symlink, which git would follow out of the store")

// A Store reads one folder of objects, and none of those that it borrows from. It is for one goroutine at a time.
type Store struct {
	folder string
	shelf  shelf
	packs  []*Pack
}

// Open reads nothing yet. The store has no packs until they are listed.
func Open(tree *host.Tree, folder string) *Store {
	return &Store{folder: folder, shelf: shelf{tree: tree}}
}

// Rest closes the store's files and empties its caches. It can still be used.
func (s *Store) Rest() {
	s.shelf.closeFiles()
	s.shelf.dropCaches()
}

// Names lists a folder of the store or, given no name, the store itself. One that is not there is empty.
func (s *Store) Names(folder string) ([]string, error) {
	path := strings.TrimSuffix(host.Join(s.folder, folder), "/")
	entries, err := s.shelf.tree.List(path, maxEntries+1)
	if host.Absent(err) {
		if st, _ := s.shelf.tree.Lstat(path); !st.IsSymlink() {
			return nil, nil
		}
		err = errSymlink
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(entries) > maxEntries {
		return nil, fmt.Errorf("%w: %s has over %d files", ErrTooLarge, path, maxEntries)
	}
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, nil
}

// ListPacks finds the packs that are there now, and returns them. One that has not changed is the same [Pack] as before.
// A file whose name starts with a dot is one that git is still working on.
func (s *Store) ListPacks() ([]*Pack, error) {
	names, err := s.Names("pack")
	if err != nil {
		return nil, err
	}
	before := map[string]*Pack{}
	for _, p := range s.packs {
		before[p.Name] = p
	}
	var packs []*Pack
	for _, name := range names {
		name, isIndex := strings.CutSuffix(name, ".idx")
		if !isIndex || strings.HasPrefix(name, ".") {
			continue
		}
		p := before[name]
		if p == nil || !p.Unchanged() {
			p, err = s.OpenPack(name, s.folder+"/pack/"+name+".pack", s.folder+"/pack/"+name+".idx")
		}
		switch {
		case err == nil:
			packs = append(packs, p)
		case !host.Absent(err):
			return nil, fmt.Errorf("%s.pack: %w", name, err)
		}
		err = nil
	}
	slices.SortFunc(packs, func(a, b *Pack) int { return b.Len() - a.Len() })
	s.packs = packs
	return packs, nil
}

// OpenPack opens a pack whose files need not be in the store yet.
func (s *Store) OpenPack(name, dataPath, indexPath string) (*Pack, error) {
	p := &Pack{Name: name, data: &file{shelf: &s.shelf, path: dataPath}}
	p.index = &file{shelf: &s.shelf, path: indexPath}
	for _, f := range []*file{p.data, p.index} {
		var err error
		if f.stat, err = s.shelf.tree.Lstat(f.path); err != nil {
			return nil, err
		}
	}
	return p, p.check()
}

// Unchanged reports whether both of the pack's files are still there.
func (p *Pack) Unchanged() bool {
	return !slices.ContainsFunc([]*file{p.data, p.index}, func(f *file) bool {
		now, err := f.shelf.tree.Lstat(f.path)
		return err != nil || !SameFile(now, f.stat)
	})
}

// SameFile reports whether two looks found the same file of a store. git moves a pack's times and leaves its bytes.
func SameFile(a, b *tables.Stat) bool {
	return a != nil && b != nil && a.Identity == b.Identity && a.Size == b.Size && a.Born.Equal(b.Born)
}

// LoosePath is where the store would keep an object in a file of its own.
func (s *Store) LoosePath(id ID) string {
	text := id.String()
	return s.folder + "/" + text[:2] + "/" + text[2:]
}

// WithLoose calls use with the object in a file of its own.
func (s *Store) WithLoose(id ID, use func(Object) error) error {
	path := s.LoosePath(id)
	st, err := s.shelf.tree.Lstat(path)
	if err != nil {
		return missing(err)
	}
	file, err := s.shelf.tree.OpenFile(path, st)
	if err != nil {
		return missing(err)
	}
	defer file.Close()
	return WithLoose(file, use)
}

func missing(err error) error {
	if host.Absent(err) {
		return ErrMissing
	}
	return err
}

// find returns the first pack that has an object, or nil.
func (s *Store) find(id ID) (_ *Pack, offset int64, _ error) {
	for _, p := range s.packs {
		position, err := p.Find(id)
		if err != nil {
			return nil, 0, err
		}
		if position >= 0 {
			offset, err := p.Offset(position)
			return p, offset, err
		}
	}
	return nil, 0, nil
}

// Size returns the size of an object.
func (s *Store) Size(id ID) (size int64, err error) {
	p, offset, err := s.find(id)
	switch {
	case err != nil:
		return 0, err
	case p != nil:
		return p.Size(offset)
	}
	err = s.WithLoose(id, func(o Object) error {
		size = o.Size
		return nil
	})
	return size, err
}

// Read returns an object of at most [MaxSize] bytes, which the caller must not change. It does not check them against the id.
func (s *Store) Read(id ID) (kind Kind, data []byte, err error) {
	p, offset, err := s.find(id)
	switch {
	case err != nil:
		return 0, nil, err
	case p != nil:
		return p.Read(offset)
	}
	err = s.WithLoose(id, func(o Object) error {
		kind = o.Kind
		data, err = o.Bytes(MaxSize)
		return err
	})
	return kind, data, err
}

// ReadBlob returns the blob of an id from the first of some stores that has it, checked against the id.
func ReadBlob(tree *host.Tree, folders []string, id ID) (data []byte, err error) {
	// A repack can move the object while it is being looked for.
	const tries = 3
	for range tries {
		for _, folder := range folders {
			data, err = readBlob(Open(tree, folder), id)
			if !errors.Is(err, ErrMissing) && !Moved(err) {
				return data, err
			}
		}
	}
	return nil, ErrMissing
}

// Moved reports whether an error says only that a pack has gone or been replaced since it was listed.
func Moved(err error) bool { return host.Absent(err) || errors.Is(err, host.ErrReplaced) }

func readBlob(s *Store, id ID) ([]byte, error) {
	defer s.Rest()
	if _, err := s.ListPacks(); err != nil {
		return nil, err
	}
	kind, data, err := s.Read(id)
	if err == nil && (kind != Blob || BlobID(len(id), data) != id) {
		return nil, corrupt("an object is not the blob that its id names")
	}
	return data, err
}
