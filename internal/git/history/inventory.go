package history

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/denyfs/denyfs/internal/factbook"
	"github.com/denyfs/denyfs/internal/git/objects"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// An inventory has the files of a store that have been scanned.
type inventory struct {
	// loose has the objects that have been met, with their kinds. That of one which cannot be read is zero.
	loose map[objects.ID]objects.Kind
	packs map[string]*shownPack
	// listed has each folder as it was when all in it had been scanned. One with a zero stamp is listed again, whatever the book says.
	listed map[string]stamp
	// indexes has each index file as it was when it was scanned, or when the view put it there.
	indexes map[string]stamp
}

// A stamp tells one state of a file or folder from another. The zero stamp matches none.
type stamp struct {
	tables.Identity
	size, changed int64
}

// folderStamp is zero while a further change could leave the folder's times as they are.
func folderStamp(st *tables.Stat) stamp {
	if st == nil || time.Since(st.Ctime) < host.Tick(st.Ctime) {
		return stamp{}
	}
	return stamp{st.Identity, 0, st.Ctime.UnixNano()}
}

// indexStamp leaves out the ctime, which a rename moves.
func indexStamp(st *tables.Stat) stamp { return stamp{st.Identity, st.Size, st.Mtime.UnixNano()} }

func (s *store) isListed(folder string, now stamp) bool {
	return now != stamp{} && s.listed[folder] == now
}

// unknownLoose returns the loose objects that have not been scanned. It lists only the folders that have changed.
func (s *store) unknownLoose() ([]objects.ID, error) {
	store, err := s.guard.source.Folder(s.folder)
	if err != nil {
		return nil, err
	}
	defer store.Close()
	entries, err := store.Entries(-1)
	if err != nil {
		return nil, err
	}
	var unknown []objects.ID
	for _, entry := range entries {
		name := entry.Name()
		if !isFanOut(name) {
			continue
		}
		st, err := store.Stat(name)
		if err == nil {
			unknown, err = s.appendUnknown(unknown, name, st)
		}
		if err != nil && !host.Absent(err) {
			return nil, err
		}
	}
	return unknown, nil
}

// appendUnknown keeps in the book that a folder had nothing unknown, so that a later start need not list it.
func (s *store) appendUnknown(unknown []objects.ID, fanOut string, st *tables.Stat) ([]objects.ID, error) {
	now := folderStamp(st)
	if s.isListed(fanOut, now) {
		return unknown, nil
	}
	version := keyOfFile(fmt.Sprintf("folder %s %s %d", fanOut, nameOf(st), now.changed))
	if _, met := s.listed[fanOut]; !met && s.hasJudgedBook() && s.book.Has(version, scanned) {
		s.listed[fanOut] = now
		return unknown, nil
	}
	names, err := s.reader.Names(fanOut)
	before, sound := len(unknown), true
	for _, name := range names {
		id, isObject := objects.ParseID(fanOut + name)
		if !isObject {
			continue
		}
		kind, known := s.kindOfLoose(id)
		if sound = sound && kind != 0; !known {
			unknown = append(unknown, id)
		}
	}
	if err != nil || len(unknown) > before {
		return unknown, err
	}
	if s.listed[fanOut] = now; sound && now != (stamp{}) {
		s.book.Add(version, scanned)
	}
	return unknown, nil
}

// hasJudgedBook is false while the book may have facts from another view that have no verdict here yet.
func (s *store) hasJudgedBook() bool { return s.readings == s.book.Readings() }

// kindOfLoose reports whether an object has been scanned, and is covered by the verdicts.
func (s *store) kindOfLoose(id objects.ID) (kind objects.Kind, known bool) {
	if kind, known = s.loose[id]; known || !s.hasJudgedBook() {
		return kind, known
	}
	if kind = scannedAs(s.book.Facts(keyOf(id), nil)); kind != 0 {
		s.loose[id] = kind
	}
	return kind, kind != 0
}

// scannedAs returns the kind of the object that some facts are about, or zero if it has not been scanned.
func scannedAs(facts []factbook.Fact) objects.Kind {
	if i := slices.IndexFunc(facts, func(f factbook.Fact) bool { return kindOf(f) == scanned }); i >= 0 {
		return objects.Kind(pathOf(facts[i]))
	}
	return 0
}

// packsChanged reports whether the store's packs may not be those that were scanned.
func (s *store) packsChanged() bool {
	st, err := s.guard.source.Lstat(s.folder + "/pack")
	if err != nil {
		return !host.Absent(err) || len(s.packs) > 0
	}
	now := folderStamp(st)
	if s.isListed("pack", now) {
		return false
	}
	defer s.reader.Rest()
	packs, err := s.reader.ListPacks()
	changed := err != nil || len(packs) != len(s.packs) || slices.ContainsFunc(packs, func(p *objects.Pack) bool {
		return s.packs[p.Name] == nil || s.packs[p.Name].Pack != p
	})
	if !changed {
		s.listed["pack"] = now
	}
	return changed
}

// changedIndexes returns the index files, of every worktree, that are not as they were.
func (s *store) changedIndexes() (map[string]*tables.Stat, error) {
	changed := map[string]*tables.Stat{}
	for _, gitDir := range s.gitDirs() {
		linked, err := s.guard.worktreesOf(gitDir)
		if err != nil {
			return nil, err
		}
		for _, own := range append(linked, gitDir) {
			path := host.Join(own, "index")
			st, err := s.guard.source.Lstat(path)
			if err != nil && !host.Absent(err) {
				return nil, fmt.Errorf("%s: %w", path, err)
			}
			if st != nil && s.indexes[path] != indexStamp(st) {
				changed[path] = st
			}
		}
	}
	return changed, nil
}

// upToDate is ready, and also looks on the disk for anything that has not been scanned.
func (s *store) upToDate(v *View) Answer {
	if a := s.ready(v); a.stops() {
		return a
	}
	loose, looseErr := s.unknownLoose()
	indexes, indexErr := s.changedIndexes()
	isHosts := func(id objects.ID) bool { return !s.fresh[id] }
	if looseErr != nil || indexErr != nil || slices.ContainsFunc(loose, isHosts) || len(indexes) > 0 || s.packsChanged() {
		return s.scanFirst(v, true)
	}
	return Answer{}
}

// packsUpToDate is upToDate for the packs alone.
func (s *store) packsUpToDate(v *View) Answer {
	a := s.ready(v)
	if !a.stops() && s.packsChanged() {
		return s.scanFirst(v, true)
	}
	return a
}

// isMade reports whether the view has made the file at a site, or the temporary folder that holds it.
func (at *site) isMade() bool {
	path := at.Path
	if first, _, deeper := strings.Cut(at.rest, "/"); deeper && at.part == temporary && first != "pack" && !isFanOut(first) {
		path = host.Join(at.store.folder, first)
	}
	_, made := at.store.guard.made.Get(path)
	return made
}
