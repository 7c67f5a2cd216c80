package history

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/git/objects"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// maxFresh bounds the objects that the view writes between two scans.
const maxFresh = 1 << 16

var (
	appendOnly = Answer{Refusal: &Refusal{
		Why:    "a denied file's past is withheld from this repository, so git could lose it if it repacked, pruned or replaced objects here",
		Advice: doItOnTheHost,
	}}
	// copyInstead has mv and git clone copy what the view shows.
	copyInstead = Answer{Refusal: &Refusal{Err: unix.EXDEV}}
	notShown    = Answer{Refusal: &Refusal{Why: "the host has a file there that may hold a denied file's past", Advice: doItOnTheHost}}
)

// change answers for an operation that makes, alters or removes one name.
func (v *View) change(op *tables.Operation, at site) Answer {
	if op.Op == tables.OpMkdir && at.part == 0 && op.Stored == "" && strings.HasSuffix(op.Path, "/objects") {
		return Answer{Done: func() { v.noteNewStore(op.Path) }}
	}
	if op.Op == tables.OpCreate && op.Stored == "" && strings.HasSuffix(op.Path, "/ORIG_HEAD.lock") {
		return v.beginMerge(op)
	}
	if op.Op == tables.OpCreate && at.part == harmless && strings.HasPrefix(at.rest, "info/packs") {
		return v.ifGuarded(at.store, appendOnly) // It would name packs that the host does not have.
	}
	if at.part == 0 || at.part == harmless || at.part == head {
		return Answer{}
	}
	switch op.Op {
	case tables.OpUnlink, tables.OpRmdir:
		return v.remove(op, &at)
	case tables.OpSetattr, tables.OpSetxattr:
		return v.touch(&at)
	case tables.OpOpen, tables.OpTruncate:
		return v.overwrite(op, &at)
	default:
		return v.arrive(op, &at, nil)
	}
}

func (v *View) noteNewStore(folder string) {
	if st, err := v.source.Lstat(folder); err == nil {
		v.madeStores.Put(nameOf(st), true)
		gitDir, _ := host.Split(folder)
		v.storeOf(gitDir)
	}
}

// ifGuarded returns an answer if the store is guarded, and else none.
func (v *View) ifGuarded(s *store, answer Answer) Answer {
	return s.inTurn(func() Answer {
		if a := s.ready(v); a.stops() || !s.guarded() {
			return a
		}
		return answer
	})
}

// touch fails on what is made up. git then stores the object, where it would have only marked it as still wanted.
func (v *View) touch(at *site) Answer {
	a := v.look(at)
	if !isPlaceholder(a.Substitute) {
		return a
	}
	return at.store.inTurn(func() Answer {
		at.store.readded = true
		return a
	})
}

func (v *View) remove(op *tables.Operation, at *site) Answer {
	s := at.store
	switch {
	case at.Stat == nil:
		return v.read(op, *at)
	case s.madeByView() && op.Op == tables.OpRmdir:
		return v.removeFolder(op, at)
	case s.madeByView(), !at.inStore(), at.part == upkeepLock, at.part == fanOut, at.part == shortcut && at.isMade():
		return Answer{}
	case (at.part == temporary || at.part == packNote && strings.HasSuffix(at.rest, ".keep")) && at.isMade():
		return Answer{}
	}
	if a := v.look(at); a.Wait != nil || a.Refusal == absent.Refusal {
		return a
	}
	if at.isMade() && at.part != alternates {
		// Or one bad file would close the store for good.
		if a := s.inTurn(func() Answer { return s.ready(v) }); a.Wait != nil || a.Refusal != nil {
			return Answer{Wait: a.Wait}
		}
	}
	return v.ifGuarded(s, appendOnly)
}

// removeFolder lets a repository that the view made be removed whole, with what the view does not show of it.
// git itself removes any folder that it finds empty, so it is not taken at its word.
func (v *View) removeFolder(op *tables.Operation, at *site) Answer {
	s := at.store
	var a Answer
	if at.part == storeFolder {
		a.Done = func() { v.forget(s) }
	}
	names, err := objects.Open(v.source.Tree, at.Path).Names("")
	if err != nil || len(names) == 0 || gitCommand(v.config.Arguments(op.PID)) != "" {
		return a
	}
	var hidden []string
	for _, name := range names {
		path := host.Join(at.Path, name)
		st, err := v.source.Lstat(path)
		if p := v.rules.Places.ByName(path); err != nil || !st.IsRegular() || p.Match(tables.Write, false).Deny != nil {
			return a
		}
		entry := v.locate(v.source.Subject(path, st), op.PID)
		shown := v.listed(&entry)
		if shown.Wait != nil {
			return shown
		}
		// A bitmap was hidden for as long as its pack was there.
		if shown.Refusal != absent.Refusal && entry.part != shortcut {
			return a
		}
		hidden = append(hidden, path)
	}
	a.Prepare = func() error { return v.source.RemoveFiles(hidden) }
	return a
}

// overwrite is for a change to a file's bytes in place.
func (v *View) overwrite(op *tables.Operation, at *site) Answer {
	s := at.store
	switch {
	case at.part == index:
		return v.replaceIndex(at, nil)
	case at.part == patch, at.part == resolution, at.part == lostBlob:
		return v.overwriteCopy(op, at)
	case at.part == upkeepLock, at.part == gcLock, at.part == copiesFolder:
		return Answer{}
	case at.isMade() && (s.madeByView() || at.part == temporary || at.part == lfsTemporary || at.part == packNote):
		return Answer{}
	}
	a := v.look(at)
	switch {
	case a.Refusal == absent.Refusal, a.Refusal == unscannedPack.Refusal && !at.isMade():
		return notShown
	case a.Wait != nil, a.Substitute != nil, !at.inStore():
		return a
	}
	return v.ifGuarded(s, appendOnly)
}

// replaceIndex comes before the view writes an index, which can give any blob any name. What the host has added is judged first.
func (v *View) replaceIndex(at *site, incoming *tables.Subject) Answer {
	s := at.store
	return s.inTurn(func() Answer {
		if a := s.upToDate(v); a.stops() {
			return a
		}
		if len(s.unbarred) > 0 {
			for _, key := range s.unbarred {
				s.book.Add(key, barred)
			}
			if a := s.save(v); a.stops() {
				return a
			}
			s.unbarred = nil
		}
		switch {
		case s.readded:
			s.readded = false
			return Answer{Done: func() { go s.catchUpInTurn(v, true) }}
		case incoming != nil && incoming.Stat != nil && strings.HasSuffix(at.Path, "/index"):
			// It can name nothing that matters under these rules, and reading it would slow every command.
			s.indexes[at.Path] = indexStamp(incoming.Stat)
		}
		return Answer{}
	})
}

// move answers for a link or a rename.
func (v *View) move(op *tables.Operation, from, to site) Answer {
	if op.Exchanges() && (from.part != 0 || to.part != 0) {
		return Answer{Refusal: &Refusal{Err: unix.EINVAL}} // As on a disk that cannot exchange names.
	}
	for _, folder := range []*site{&from, &to} {
		if folder.Stat.IsDir() && folder.Stored == "" && (folder == &from || op.Exchanges()) {
			if a := v.moveFolder(folder, &to); a.stops() {
				return a
			}
		}
	}
	if a := v.leave(op, &from); a.stops() || a.Substitute != nil {
		return a
	}
	if to.part == 0 || to.part == harmless || to.part == head {
		return Answer{}
	}
	return v.arrive(op, &to, from.Subject)
}

// moveFolder keeps a folder's files from leaving, or coming to, the place that tells what they are.
func (v *View) moveFolder(from, to *site) Answer {
	if odd := v.odd.Load(); odd != nil && slices.ContainsFunc(*odd, func(s *store) bool { return host.Holds(from.Path, s.folder) }) {
		return copyInstead
	}
	if from.part != 0 && from.part != index && from.part != head || to.part != 0 && to.part != storeFolder {
		return copyInstead
	}
	return v.beforeFolderMove(from.Path)
}

// leave is for a file that gets another name, under which it could be read as it is.
func (v *View) leave(op *tables.Operation, from *site) Answer {
	switch from.part {
	case 0, harmless, head, index, gcLock, upkeepLock, copiesFolder:
		return Answer{}
	case patch, resolution, lostBlob:
		if op.Op == tables.OpLink {
			return copyInstead // The host writes these in place.
		}
		return v.openCopy(from)
	case temporary, lfsTemporary, shortcut:
		if from.isMade() {
			return Answer{}
		}
	default:
	}
	if a := v.open(op, from); a.stops() || a.Substitute != nil || !from.inStore() {
		return a
	}
	if op.Op == tables.OpLink {
		return v.ifGuarded(from.store, copyInstead)
	}
	if from.store.madeByView() {
		return Answer{}
	}
	return v.ifGuarded(from.store, appendOnly)
}

// arrive answers for a name that is made, or that gets the file incoming.
func (v *View) arrive(op *tables.Operation, at *site, incoming *tables.Subject) Answer {
	s := at.store
	v.checking.CompareAndSwap(op.PID, storedNothing, storedMore)
	var a Answer
	switch at.part {
	case index:
		return v.replaceIndex(at, incoming)
	case upkeepLock:
		// git takes that to mean that its automatic upkeep is already under way.
		return v.ifGuarded(s, Answer{Refusal: &Refusal{Err: unix.EEXIST}})
	case gcLock:
		return v.ifGuarded(s, appendOnly)
	case patch, lostBlob, copiesFolder, storeFolder:
		return Answer{}
	case resolution:
		return Answer{Done: func() { s.memory.add(noteMade, at.rest) }}
	case lfsObject:
		return v.arriveInLFS(at, incoming)
	case fanOut, packFolder:
		if op.Op == tables.OpMkdir {
			return Answer{}
		}
		a = v.ifGuarded(s, appendOnly)
	case looseObject, packData, packIndex:
		a = s.inTurn(func() Answer { return s.install(v, op, at, incoming) })
	default:
		a = v.arriveBeside(op, at, incoming)
	}
	if a.stops() {
		return a
	}
	if at.inMadeUpFolder() {
		// git saw the folder, so it has not made one. The kernel then looks the path up again.
		folder, _ := host.Split(at.Path)
		return Answer{Prepare: func() error { return cmp.Or(v.source.MakeFolder(folder), error(unix.ESTALE)) }}
	}
	path, caller := at.Path, op.PID
	if at.Stat == nil {
		a.Done = func() { v.made.Put(path, caller) }
	}
	return a
}

// arriveBeside is for a file in a store that is no object and no pack.
func (v *View) arriveBeside(op *tables.Operation, at *site, incoming *tables.Subject) Answer {
	s := at.store
	if at.Stat != nil && !at.isMade() {
		if a := v.look(at); a.Wait != nil {
			return a
		} else if a.Refusal != nil {
			return notShown
		}
	}
	switch {
	case at.part == lfsTemporary, at.part == alternates && s.madeByView():
		return Answer{}
	// An index over masked packs would have the host's git look for the unused ids.
	case at.part == shortcut, at.part == alternates, at.part == packNote && at.Stat != nil, strings.HasPrefix(at.rest, "pack/.tmp-"),
		op.Op == tables.OpSymlink, op.Op == tables.OpMknod, incoming != nil && !incoming.Stat.IsRegular():
		return v.ifGuarded(s, appendOnly)
	case strings.HasPrefix(at.rest, "pack/tmp_pack_") && gitCommand(v.config.Arguments(op.PID)) == "pack-objects":
		return v.ifGuarded(s, appendOnly)
	}
	return Answer{}
}

// install is for an object, a pack or an index that comes to be in the store. With no incoming file, it is still to be written.
func (s *store) install(v *View, op *tables.Operation, at *site, incoming *tables.Subject) Answer {
	if at.isExtract() {
		return appendOnly
	}
	inPlace := incoming == nil
	if inPlace && op.Op == tables.OpCreate && s.madeByView() {
		// A copy of a repository cannot be scanned until it is whole.
		if a := s.ready(v); a.Wait != nil {
			return a
		}
	} else if a := s.packsUpToDate(v); a.stops() {
		return a
	}
	if s.guarded() && (inPlace && !s.madeByView() || !inPlace && !incoming.Stat.IsRegular() || at.Stat != nil && at.part != looseObject) {
		return appendOnly
	}
	key := keyOfFile(at.pack)
	if at.part == looseObject {
		key = keyOf(at.id)
	}
	// git makes no object in place. A program that copies a file has opened it first.
	if _, wasRead := v.placeholders.Load(key); inPlace && wasRead {
		return Answer{Refusal: copiesPlaceholder}
	}
	// The view has not read what is there, or would not be showing that it has the bytes.
	unproven := at.part == looseObject && (at.Stat != nil || s.book.Has(key, stray))
	if a := s.mayInstall(v, at, incoming, unproven); a.stops() {
		return a
	}
	if at.part == packIndex || at.part == packData && at.Stat != nil || unproven && inPlace {
		return Answer{}
	}
	if len(s.fresh) >= maxFresh && s.failure == nil {
		return s.scanFirst(v, false)
	}
	// This is saved first. After a crash, the view's commit must not pass for the host's.
	s.book.Add(key, written)
	if a := s.save(v); a.stops() {
		return a
	}
	if at.part == looseObject && s.failure == nil {
		s.fresh[at.id], s.writer, s.due = true, op.PID, s.due || s.strays[key]
	}
	return Answer{}
}

func (s *store) mayInstall(v *View, at *site, incoming *tables.Subject, unproven bool) Answer {
	if at.part == packIndex && s.packs[at.pack] == nil && !s.book.Has(keyOfFile(at.pack), written) {
		// The index says which of a pack's entries are blanked.
		if _, err := v.source.Lstat(s.folder + "/pack/" + at.pack + ".pack"); !host.Absent(err) {
			return notShown
		}
	}
	if incoming == nil || incoming.Stat == nil || !unproven && !s.needsScreen() {
		return Answer{}
	}
	return s.screen(v, at, incoming)
}
