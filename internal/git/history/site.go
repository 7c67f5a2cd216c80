package history

import (
	"strings"

	"github.com/denyfs/denyfs/internal/git/objects"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// A part says what a path in a git folder is for. The zero part is of no concern here.
type part uint8

const (
	// In the store.
	storeFolder part = 1 + iota
	fanOut
	packFolder
	looseObject
	packData
	packIndex
	// shortcut is a bitmap or a multi-pack index, by which git would find a blob that a mask has renamed.
	shortcut
	// packNote is any other file that goes with a pack.
	packNote
	alternates
	upkeepLock
	// harmless has no blob's bytes.
	harmless
	// temporary is anything else. It may hold any.
	temporary

	// Beside it.
	lfsObject
	lfsTemporary
	resolution
	lostBlob
	patch
	// copiesFolder holds some of those.
	copiesFolder
	index
	head
	gcLock
)

// A site is one path of an operation, in the git folder of a store.
type site struct {
	*tables.Subject
	caller    uint32
	inListing bool
	store     *store
	part      part
	// rest is the path below the store or the git folder.
	rest string
	// id is that of a loose object, or the one byte of a fan-out folder.
	id objects.ID
	// pack is the name that a pack's files share.
	pack string
}

func (at *site) inStore() bool { return at.part != 0 && at.part <= temporary }

// inMadeUpFolder reports whether the site is in a fan-out folder that the disk did not have.
func (at *site) inMadeUpFolder() bool { return at.inStore() && at.InMadeUpFolder() }

// locate finds out what a path is for. Only one with a name of git's in it costs a look at the disk.
func (v *View) locate(s *tables.Subject, caller uint32) site {
	at := v.siteOf(s)
	// A store that the view has no way to is left alone, so that nothing is learned from its answers.
	if at.store != nil && !v.config.Finder.Serves(at.Path) {
		at = site{Subject: s}
	}
	at.caller = caller
	return at
}

func (v *View) siteOf(s *tables.Subject) site {
	if s.Stored != "" || s.Unread != "" {
		return site{Subject: s}
	}
	if odd := v.odd.Load(); odd != nil {
		for _, store := range *odd {
			if rest, ok := host.Below(store.folder, s.Path); ok && v.isAt(store, s, rest) {
				return inStore(s, store, rest)
			}
		}
	}
	for start := 1; start < len(s.Path); {
		name, rest, _ := strings.Cut(s.Path[start:], "/")
		folder, fromName := s.Path[:max(start-1, 1)], s.Path[start:]
		start += len(name) + 1
		if name == "objects" {
			if store := v.storeAbove(s, folder, rest); store != nil {
				return inStore(s, store, rest)
			}
		} else if part := partBeside(name, rest); part != 0 {
			if store := v.storeBeside(folder); store != nil {
				return site{Subject: s, store: store, part: part, rest: fromName}
			}
		}
	}
	return site{Subject: s}
}

// isAt reports whether the folder that a subject lies rest below is still the store's.
func (v *View) isAt(store *store, s *tables.Subject, rest string) bool {
	if rest == "" {
		return s.Stat.IsDir() && nameOf(s.Stat) == store.name
	}
	if i := len(s.Folders) - 1 - strings.Count(rest, "/"); i >= 0 {
		return s.Folders[i] == store.identity && !store.retired.Load()
	}
	return true
}

func (v *View) storeAbove(s *tables.Subject, gitDir, rest string) *store {
	if store := v.known(host.Join(gitDir, "objects")); store != nil && v.isAt(store, s, rest) {
		return store
	}
	// Many projects have a folder of that name. Its own lookup came first, and would have found a store.
	first, _, _ := strings.Cut(rest, "/")
	if rest != "" && !isFanOut(first) && first != "pack" && first != "info" && !strings.HasPrefix(first, "tmp_") && !strings.HasSuffix(gitDir, ".git") {
		return nil
	}
	if store := v.storeOf(gitDir); store != nil && store.folder == host.Join(gitDir, "objects") {
		return store
	}
	return nil
}

// storeBeside returns the store of a git folder, which may be a linked worktree's.
func (v *View) storeBeside(gitDir string) *store {
	parent, _ := host.Split(gitDir)
	if common, name := host.Split(parent); name == "worktrees" {
		if s := v.storeOf(common); s != nil {
			return s
		}
	}
	return v.storeOf(gitDir)
}

func isFanOut(name string) bool {
	return len(name) == 2 && strings.Trim(name, "0123456789abcdef") == ""
}

func inStore(s *tables.Subject, store *store, rest string) site {
	at := site{Subject: s, store: store, rest: rest, part: temporary}
	folder, name, _ := strings.Cut(rest, "/")
	switch {
	case rest == "":
		at.part = storeFolder
	case rest == "pack":
		at.part = packFolder
	case rest == "info/alternates":
		at.part = alternates
	case rest == "maintenance.lock":
		at.part = upkeepLock
	case folder == "info", rest == "loose-object-idx", name == "" && strings.HasSuffix(rest, ".lock"):
		at.part = harmless
	case folder == "pack":
		at.part, at.pack = partInPack(name)
	case isFanOut(rest):
		id, _ := objects.ParseID(strings.Repeat(rest, 20))
		at.part, at.id = fanOut, id[:1]
	case isFanOut(folder):
		if id, ok := objects.ParseID(folder + name); ok {
			at.part, at.id = looseObject, id
		}
	}
	return at
}

func partInPack(name string) (_ part, pack string) {
	dot := strings.LastIndexByte(name, '.')
	switch {
	case strings.HasPrefix(name, "multi-pack-index"):
		return shortcut, ""
	case dot <= 0, name[0] == '.', strings.Contains(name, "/"):
		return temporary, ""
	}
	switch name[dot:] {
	case ".pack":
		return packData, name[:dot]
	case ".idx":
		return packIndex, name[:dot]
	case ".bitmap":
		return shortcut, name[:dot]
	case ".rev", ".keep", ".promisor", ".mtimes":
		return packNote, name[:dot]
	}
	return temporary, ""
}

// partBeside says what a path would be for if the folder that holds name were a git folder.
func partBeside(name, rest string) part {
	switch name {
	case "lfs":
		return partInLFS(rest)
	case "rr-cache":
		return fileOrFolder(strings.Contains(rest, "/"), resolution)
	case "lost-found":
		return fileOrFolder(strings.Contains(rest, "/"), lostBlob)
	case "rebase-apply", "rebase-merge":
		return fileOrFolder(rest != "", patch)
	case "worktrees":
		return fileOrFolder(strings.Contains(rest, "/"), 0)
	}
	switch {
	case rest != "":
		return 0
	case name == "index", strings.HasPrefix(name, "sharedindex."):
		return index
	case name == "HEAD":
		return head
	case name == "gc.pid.lock":
		return gcLock
	// An editor's swap file or backup of a message has its name inside.
	case strings.Contains(name, "_EDITMSG"), name == "MERGE_MSG", name == "rebased-patches",
		strings.Contains(name, "ADD_EDIT.patch"), strings.Contains(name, "addp-hunk-edit.diff"):
		return patch
	}
	return 0
}

func fileOrFolder(isFile bool, file part) part {
	if isFile {
		return file
	}
	return copiesFolder
}

func partInLFS(rest string) part {
	folder, below, _ := strings.Cut(rest, "/")
	switch folder {
	case "", "objects":
		return fileOrFolder(strings.Count(below, "/") >= 2, lfsObject)
	case "tmp", "incomplete", "bad":
		return fileOrFolder(below != "", lfsTemporary)
	}
	return 0
}
