package history

import (
	"fmt"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/factbook"
	"github.com/denyfs/denyfs/internal/git/gitfiles"
	"github.com/denyfs/denyfs/internal/git/objects"
	"github.com/denyfs/denyfs/tables"
)

// Beside its objects, git leaves whole files and patches. Such a copy can be replaced and removed, as git must, but not read.

var unreadableCopy = Answer{Refusal: &Refusal{
	Why:    "git has left a copy of a denied file's lines there, or of what may be those",
	Advice: "If it belongs to an `am`, a rebase or a merge that was begun on the host, a person can finish that there.",
}}

func (v *View) openCopy(at *site) Answer {
	s := at.store
	if !at.Stat.IsRegular() {
		return Answer{}
	}
	return s.inTurn(func() Answer {
		if at.part == patch {
			return s.openPatch(v, at)
		}
		if a := s.upToDate(v); a.stops() {
			return a
		}
		id, _ := objects.ParseID(path.Base(at.Path))
		// Nothing says which file a resolution was for.
		if at.part == resolution && len(s.counted) > 0 && !s.memory.has(noteMade, at.rest) || at.part == lostBlob && !s.mayShowCopyOf(keyOf(id)) {
			return unreadableCopy
		}
		return Answer{}
	})
}

func (s *store) openPatch(v *View, at *site) Answer {
	file, err := at.File.Open()
	if err != nil {
		return Answer{Refusal: s.unreadable(err)}
	}
	defer file.Close()
	patched, err := gitfiles.ReadPatch(file)
	if err != nil {
		return Answer{Refusal: s.unreadable(fmt.Errorf("%s: %w", at.rest, err))}
	}
	if len(patched.Paths) == 0 && !patched.Encoded && len(patched.Adds) == 0 {
		return Answer{}
	}
	if a := s.ready(v); a.stops() {
		return a
	}
	if patched.Encoded && len(s.counted) > 0 || slices.ContainsFunc(patched.Paths, func(path string) bool { return s.countsNow(v, path) }) {
		return unreadableCopy
	}
	// git am would remove all the files of this patch, and then fail among those that it writes.
	if at.rest == "rebase-apply/patch" && slices.ContainsFunc(patched.Adds, s.isWithheldAnywhere) && gitCommand(v.config.Arguments(at.caller)) == "am" {
		return Answer{Refusal: holdsPlaceholder}
	}
	return Answer{}
}

// mayShowCopyOf reports whether a file that is kept for an object may be read. The object itself may be long gone.
func (s *store) mayShowCopyOf(key factbook.Key) bool {
	if s.withheld[key] || s.strays[key] {
		return false
	}
	return len(s.counted) == 0 || slices.ContainsFunc(s.book.Facts(key, nil), func(f factbook.Fact) bool {
		return vouches(f) || kindOf(f) == scanned || kindOf(f) == proven
	})
}

// listed is what a listing makes of an entry. It leaves out the copies that git would stumble over if it could not read them.
func (v *View) listed(at *site) Answer {
	if at.part != resolution && at.part != lostBlob {
		return v.read(&tables.Operation{Op: tables.OpLookup}, *at)
	}
	a := v.openCopy(at)
	if a.Refusal != nil {
		return Answer{Refusal: absent.Refusal, Fleeting: true}
	}
	return a
}

func (v *View) overwriteCopy(op *tables.Operation, at *site) Answer {
	empties := op.Op == tables.OpOpen && op.Flags&unix.O_TRUNC != 0 || op.Op == tables.OpTruncate && op.Size == 0
	switch {
	case !empties:
		// What is cut off or written over could be the line that tells whose the rest is.
		return v.openCopy(at)
	case at.part == resolution:
		return Answer{Done: func() { at.store.memory.add(noteMade, at.rest) }}
	}
	return Answer{}
}

// lookAtLFS shows a file only if its pointer is shown.
func (s *store) lookAtLFS(v *View, at *site) Answer {
	keys := keysOfBlob(fmt.Appendf(nil, "version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n", path.Base(at.Path), at.Stat.Size))
	keptOut := slices.ContainsFunc(keys, func(key factbook.Key) bool { return s.withheld[key] || s.strays[key] })
	named := slices.ContainsFunc(keys, func(key factbook.Key) bool { return slices.ContainsFunc(s.book.Facts(key, nil), vouches) })
	if named && !keptOut {
		return Answer{}
	}
	if a := s.upToDate(v); a.stops() {
		return a
	}
	if keptOut || !slices.ContainsFunc(keys, s.mayShowCopyOf) && !at.isMade() {
		return Answer{Refusal: absent.Refusal, Fleeting: true}
	}
	return unsure
}

// arriveInLFS lets a file take the place of a hidden one only if it has the same bytes.
func (v *View) arriveInLFS(at *site, incoming *tables.Subject) Answer {
	name := at.Path
	if at.Stat == nil {
		return Answer{Done: func() { v.made.Put(name, 0) }}
	}
	if a := v.look(at); a.Refusal == nil {
		return a
	}
	if incoming == nil || incoming.Stat == nil {
		return notShown
	}
	st := *incoming.Stat
	file := v.source.Subject(incoming.Path, &st)
	return at.store.screenLater(st, func() *Refusal {
		if !st.IsRegular() || v.source.Digest(file) != path.Base(name) {
			return notShown.Refusal
		}
		return nil
	})
}
