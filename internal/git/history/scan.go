package history

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/denyfs/denyfs/internal/factbook"
	"github.com/denyfs/denyfs/internal/git/gitfiles"
	"github.com/denyfs/denyfs/internal/git/objects"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// A scan reads what is new in a store. It has the store's turn.
type scan struct {
	*store
	view *View
	// lenders read the stores that it borrows from.
	lenders []*objects.Store
	// finds are the host's new loose blobs, and blobsOf the positions of those in its packs that nothing had named yet.
	finds   []objects.ID
	blobsOf map[*objects.Pack][]int32
	// walked has the trees that were lately walked whole.
	walked map[walkedTree]bool
	facts  []factbook.Fact
	// reweigh has the blobs that may now be proven harmless.
	reweigh []factbook.Key
	// targets has the objects that refs name. It is nil until a blob turns up that nothing else does.
	targets map[objects.ID]bool
	// surveyed says that something has been worked out for a mask, and kept.
	surveyed bool
}

// catchUp brings the findings up to date: with the whole store, or only with what the view has written.
func (s *store) catchUp(v *View, whole bool) error {
	if s.retired.Load() {
		return errRetired
	}
	if s.serial == 0 {
		s.inventory = inventory{loose: map[objects.ID]objects.Kind{}, listed: map[string]stamp{}, indexes: map[string]stamp{}}
	}
	if s.serial < v.serial {
		whole = true
		clear(s.indexes) // One that the view wrote may have staged what is now denied.
	}
	sc := &scan{store: s, view: v, blobsOf: map[*objects.Pack][]int32{}, walked: map[walkedTree]bool{}}
	defer sc.rest()
	if err := s.book.Sync(); err != nil {
		return err
	}
	s.readings = s.book.Readings() // Nothing is answered unless this scan succeeds.
	if err := sc.openLenders(whole); err != nil {
		return err
	}
	var packs []*objects.Pack
	var err error
	if whole {
		packs, err = sc.everything()
	} else {
		packs, err = sc.written()
	}
	if err == nil {
		err = sc.judge(packs, whole)
	}
	if err != nil {
		return err
	}
	s.serial, s.due, s.fresh = max(s.serial, v.serial), false, map[objects.ID]bool{}
	return s.book.Sync()
}

func (sc *scan) rest() {
	sc.reader.Rest()
	for _, l := range sc.lenders {
		l.Rest()
	}
}

func (sc *scan) openLenders(afresh bool) error {
	if afresh {
		sc.view.lendersOf(sc.store)
	}
	for _, folder := range sc.memory.all(noteLender) {
		if !sc.view.mayLend(folder) {
			continue
		}
		l := objects.Open(sc.guard.source.Tree, folder)
		sc.lenders = append(sc.lenders, l)
		if _, err := l.ListPacks(); err != nil {
			return fmt.Errorf("in %s, which it borrows from: %w", folder, err)
		}
	}
	return nil
}

// written scans the loose objects that the view has written. Their facts do not depend on what else is new.
func (sc *scan) written() (packs []*objects.Pack, err error) {
	for _, p := range sc.packs {
		packs = append(packs, p.Pack)
	}
	for id := range sc.fresh {
		if err := sc.looseObject(id); err != nil {
			return nil, err
		}
	}
	return packs, nil
}

// everything scans all that is new. The loose objects are listed first, since the host packs one before it removes it,
// and the indexes last, since it stores a blob before it names it.
func (sc *scan) everything() ([]*objects.Pack, error) {
	loose, err := sc.unknownLoose()
	if err != nil {
		return nil, err
	}
	packs, err := sc.reader.ListPacks()
	if err != nil {
		return nil, err
	}
	var hosts, views []*objects.Pack
	for _, p := range packs {
		switch {
		case sc.book.Has(keyOfPack(p), scanned):
		case sc.book.Has(keyOfFile(p.Name), written):
			views = append(views, p)
		default:
			hosts = append(hosts, p)
		}
	}
	for _, p := range hosts {
		if err := sc.pack(p, false); err != nil {
			return nil, fmt.Errorf("%s.pack: %w", p.Name, err)
		}
	}
	for _, id := range loose {
		if err := sc.looseObject(id); err != nil {
			return nil, fmt.Errorf("object %s: %w", id, err)
		}
	}
	if err := sc.allIndexes(); err != nil {
		return nil, err
	}
	if err := sc.settleFinds(hosts); err != nil {
		return nil, err
	}
	// Last, so that an index which lies about its pack cannot speak for a stray blob of the host's.
	for _, p := range views {
		if err := sc.pack(p, true); err != nil {
			return nil, fmt.Errorf("%s.pack: %w", p.Name, err)
		}
		sc.book.Add(keyOfPack(p), scanned)
	}
	return packs, nil
}

func keyOfPack(p *objects.Pack) factbook.Key {
	data, index := p.Stats()
	return keyOfFile(fmt.Sprintf("%s %s %d %s %d", p.Name, nameOf(data), data.Size, nameOf(index), index.Size))
}

// settleFinds marks the blobs that nothing has turned out to name. Only then are their files done with.
func (sc *scan) settleFinds(packs []*objects.Pack) error {
	for _, id := range sc.finds {
		if err := sc.markIfStray(id); err != nil {
			return err
		}
		sc.book.Add(keyOf(id), scanned|factbook.Fact(objects.Blob))
		sc.loose[id] = objects.Blob
	}
	for _, p := range packs {
		for _, position := range sc.blobsOf[p] {
			id, err := p.ID(int(position))
			if err != nil {
				return err
			}
			if err := sc.markIfStray(id); err != nil {
				return err
			}
		}
		sc.book.Add(keyOfPack(p), scanned)
	}
	return nil
}

func (sc *scan) factsOf(id objects.ID) []factbook.Fact {
	sc.facts = sc.book.Facts(keyOf(id), sc.facts[:0])
	return sc.facts
}

// vouches reports whether a fact keeps a blob from being stray.
func vouches(f factbook.Fact) bool { return f == written || namesBlob(f) && kindOf(f) != namedByView }

func (sc *scan) markIfStray(id objects.ID) error {
	if err := sc.breathe(); err != nil {
		return err
	}
	if facts := sc.factsOf(id); slices.ContainsFunc(facts, vouches) || slices.Contains(facts, stray) {
		return nil
	}
	if err := sc.followRefs(); err != nil {
		return err
	}
	switch {
	case sc.targets[id]:
		sc.book.Add(keyOf(id), namedByHost)
	case !slices.ContainsFunc(sc.factsOf(id), vouches):
		sc.book.Add(keyOf(id), stray)
	}
	return nil
}

// breathe keeps the book's memory within its bound, and ends the scan with the view.
func (sc *scan) breathe() error {
	if err := sc.guard.config.Life.Err(); err != nil || !sc.book.Full() {
		return err
	}
	return sc.book.Sync()
}

func (sc *scan) pack(p *objects.Pack, byView bool) error {
	layout, err := p.Layout()
	if err == nil {
		err = sc.learnPaths()
	}
	if err != nil {
		return err
	}
	sc.total.Store(int64(len(layout.Kinds)) + 1)
	for i, kind := range layout.Kinds {
		if kind == objects.Tree && !sc.wantsTrees {
			continue
		}
		sc.done.Store(int64(i))
		id, err := p.ID(int(layout.Positions[i]))
		switch {
		case err != nil:
		case kind == objects.Blob && byView:
			err = sc.writtenBlob(p, id, layout.Offsets[i])
		case kind == objects.Blob:
			if !slices.ContainsFunc(sc.factsOf(id), vouches) {
				sc.blobsOf[p] = append(sc.blobsOf[p], layout.Positions[i])
			}
		case kind == objects.Tree:
			err = sc.arrivedTree(id)
		case !sc.book.Has(keyOf(id), scanned|factbook.Fact(kind)):
			var data []byte
			if _, data, err = p.Read(layout.Offsets[i]); err == nil {
				// The host may have packed what the view wrote before any scan saw it.
				err = sc.commitOrTag(id, kind, data, byView || sc.book.Has(keyOf(id), written))
			}
		}
		if err == nil {
			err = sc.breathe()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// writtenBlob is for a blob in a pack that came through the view. Having a stray blob's bytes proves that they are no secret.
func (sc *scan) writtenBlob(p *objects.Pack, id objects.ID, offset int64) error {
	facts := sc.factsOf(id)
	if slices.ContainsFunc(facts, vouches) {
		return nil
	}
	genuine := true
	if slices.Contains(facts, stray) {
		err := p.With(offset, func(o objects.Object) (err error) {
			genuine, err = o.Is(id, io.Discard)
			return err
		})
		if err != nil {
			return err
		}
	}
	if genuine {
		sc.book.Add(keyOf(id), written)
	}
	return nil
}

// looseObject scans one file. If that is damaged, as after a crash, it is left out of the view and the rest goes on.
func (sc *scan) looseObject(id objects.ID) error {
	facts := sc.factsOf(id)
	if kind := scannedAs(facts); kind != 0 {
		sc.loose[id] = kind
		return nil
	}
	byView := slices.Contains(facts, written)
	kind, data, err := sc.readLoose(id)
	switch {
	case errors.Is(err, objects.ErrMissing):
		return nil
	case errors.Is(err, objects.ErrCorrupt), errors.Is(err, objects.ErrTooLarge):
		sc.loose[id] = 0
		return nil
	case err != nil:
		return err
	case kind == objects.Blob && !byView:
		sc.finds = append(sc.finds, id)
		return nil
	case kind == objects.Tree:
		err = sc.arrivedTree(id)
	case kind != objects.Blob:
		err = sc.commitOrTag(id, kind, data, byView)
	}
	if err != nil {
		return err
	}
	sc.book.Add(keyOf(id), scanned|factbook.Fact(kind))
	sc.loose[id] = kind
	return sc.breathe()
}

// readLoose returns the bytes only of a commit or a tag.
func (s *store) readLoose(id objects.ID) (kind objects.Kind, data []byte, err error) {
	err = s.reader.WithLoose(id, func(o objects.Object) (err error) {
		if kind = o.Kind; kind == objects.Commit || kind == objects.Tag {
			data, err = o.Bytes(objects.MaxSize)
		}
		return err
	})
	return kind, data, err
}

func (sc *scan) allIndexes() error {
	changed, err := sc.changedIndexes()
	if err != nil {
		return err
	}
	for _, path := range slices.Sorted(maps.Keys(changed)) {
		st := changed[path]
		version := keyOfFile(fmt.Sprintf("%s %d %d", nameOf(st), st.Size, st.Ctime.UnixNano()))
		if !sc.book.Has(version, scanned) {
			if err := sc.index(path, st); err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
			sc.book.Add(version, scanned)
		}
		sc.indexes[path] = indexStamp(st)
	}
	return nil
}

// index scans one that git could read too. What only another names is stray.
func (sc *scan) index(path string, st *tables.Stat) error {
	source := sc.guard.source
	data, err := host.Content(source.Subject(path, st), gitfiles.MaxIndexSize)
	if objects.Moved(err) {
		return err
	}
	gitDir, _ := host.Split(path)
	index, err := gitfiles.ParseIndex(data, func(name string) ([]byte, error) {
		return source.ReadFile(host.Join(gitDir, name), gitfiles.MaxIndexSize)
	})
	if err != nil {
		return nil
	}
	for entry := range index.All() {
		if entry.IntentToAdd || entry.Mode == gitfiles.ModeGitlink || entry.Path[len(entry.Path)-1] == '/' {
			continue
		}
		key, how := keyOf(entry.ID), namedByHost
		if sc.book.Has(key, barred) {
			how = namedByView
		}
		if sc.withheld[key] {
			sc.reweigh = append(sc.reweigh, key)
		}
		if err := sc.record(entry.ID, how, entry.Path); err != nil {
			return err
		}
	}
	return nil
}
