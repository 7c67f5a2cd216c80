package history

import (
	"bytes"
	"fmt"
	"path"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/git/gitfiles"
	"github.com/denyfs/denyfs/internal/git/objects"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

var (
	absent = Answer{Refusal: &Refusal{Err: unix.ENOENT}}
	// unsure lets an operation through whose answer can change with no event in its folder.
	unsure = Answer{Fleeting: true}
)

const doItOnTheHost = "A person can do that on the host, outside denyfs."

func (v *View) read(op *tables.Operation, at site) Answer {
	if at.part == 0 && strings.HasSuffix(at.Path, "/.git") {
		if op.Op == tables.OpOpen && at.Stored == "" {
			v.repositoryAt(path.Dir(at.Path)) // A store that is known already may have a new work tree.
		}
		return v.pointerInView(at.Subject)
	}
	if at.part == 0 {
		return Answer{}
	}
	var a Answer
	if op.Op == tables.OpOpen {
		a = v.open(op, &at)
	} else if a = v.look(&at); a.Refusal != nil && a.Refusal.Unchecked && op.Op != tables.OpReadlink {
		// A name gives no bytes away, and the refusal of the open says why.
		a = unsure
	}
	if at.inMadeUpFolder() && a.Substitute == nil && !a.stops() {
		if _, err := v.source.Lstat(path.Dir(at.Path)); host.Absent(err) {
			a.Substitute = &tables.Substitute{}
		}
	}
	if op.Op != tables.OpList || a.stops() {
		return a
	}
	if at.part == storeFolder || at.part == fanOut || at.part == packFolder && !at.store.madeByView() {
		extra := at.store.inTurn(func() Answer { return at.store.madeUpNames(v, &at) })
		if extra.Wait != nil {
			return extra
		}
		a.Extra = extra.Extra
	}
	a.Steady = at.inStore()
	a.Entry = func(s *tables.Subject) Answer {
		entry := v.locate(s, at.caller)
		entry.inListing = true
		return v.listed(&entry)
	}
	return a
}

// look says what is shown at a site. It may leave unscanned what the view has made.
func (v *View) look(at *site) Answer {
	s := at.store
	if at.Stat.IsSymlink() && (at.part == fanOut || at.part == packFolder) {
		return s.inTurn(func() Answer { return s.upToDate(v) })
	}
	switch at.part {
	case fanOut:
		return s.inTurn(func() Answer { return s.lookAtFanOut(v, at) })
	case looseObject, packData, packIndex, shortcut, temporary, lfsObject, lfsTemporary:
		holdsBlobs := at.part == looseObject || at.part == packData || at.part == packIndex || at.part == lfsObject
		if at.Stat == nil && at.part != looseObject && !at.isExtract() || at.isMade() && !holdsBlobs {
			return Answer{}
		}
		return s.inTurn(func() Answer { return s.lookAtFile(v, at, at.isMade()) })
	default:
		return Answer{}
	}
}

// lookAtFile lets a file pass unscanned if lenient is set.
func (s *store) lookAtFile(v *View, at *site, lenient bool) Answer {
	if a := s.ready(v); a.stops() {
		return a
	}
	switch at.part {
	case looseObject:
		return s.lookAtLoose(v, at, lenient)
	case packData, packIndex:
		return s.lookAtPack(v, at, lenient)
	case lfsObject:
		return s.lookAtLFS(v, at)
	case shortcut:
		if a := s.packsUpToDate(v); a.stops() || !s.masksPacks() {
			return a
		}
		return absent
	default:
		// git loads the index of a pack that the host is still writing.
		if s.hidesUnknown() {
			return absent
		}
		return Answer{}
	}
}

func (s *store) lookAtPack(v *View, at *site, lenient bool) Answer {
	if at.isExtract() {
		return s.lookAtExtract(v, at)
	}
	if p := s.packs[at.pack]; p != nil {
		data, index := p.Stats()
		if at.part == packData && objects.SameFile(at.Stat, data) || at.part == packIndex && objects.SameFile(at.Stat, index) {
			return Answer{Substitute: p.masked(v.source.Tree, at)}
		}
	}
	if lenient {
		return unsure
	}
	delete(s.listed, "pack")
	if a := s.packsUpToDate(v); a.stops() {
		return a
	}
	return unscannedPack
}

// unscannedPack is the answer for one of a pack's files without the other. git removes them one after the other,
// so its name is shown.
var unscannedPack = Answer{Fleeting: true, Refusal: &Refusal{Unchecked: true, Err: unix.ENOENT}}

func (s *store) lookAtLoose(v *View, at *site, lenient bool) Answer {
	key := keyOf(at.id)
	if at.Stat == nil {
		return s.lookInPacks(v, at)
	}
	if s.strays[key] {
		if a := s.recheckStray(v, at); a.stops() {
			return a
		}
		if !s.guarded() && onlyDeletes(v.config.Arguments(at.caller)) {
			return v.placeholder(at.id, at.Stat)
		}
		return Answer{Refusal: absent.Refusal, Fleeting: true}
	}
	kind, known := s.kindOfLoose(at.id)
	switch {
	case s.withheld[key] && (kind == objects.Blob || kind == 0 && known):
		return v.placeholder(at.id, at.Stat)
	case kind != 0:
		return Answer{}
	case lenient:
		return unsure
	case !known:
		s.listed[at.rest[:2]] = stamp{}
		return s.scanFirst(v, true)
	}
	return s.lookAtDamaged(v, at)
}

// recheckStray is for a stray blob that is asked for by name, since the host may have staged or committed it by now.
func (s *store) recheckStray(v *View, at *site) Answer {
	if at.inListing {
		return Answer{}
	}
	return s.upToDate(v)
}

// lookAtDamaged is for a loose object that could not be read. git mends one by writing it anew.
func (s *store) lookAtDamaged(v *View, at *site) Answer {
	if _, _, err := s.readLoose(at.id); err == nil {
		delete(s.loose, at.id)
		s.listed[at.rest[:2]] = stamp{}
		return s.scanFirst(v, true)
	}
	if s.hidesUnknown() && !s.book.Has(keyOf(at.id), written) {
		return Answer{Fleeting: true, Refusal: s.unreadable(fmt.Errorf("object %s: %w", at.id, objects.ErrCorrupt))}
	}
	return unsure
}

// lookInPacks makes up the loose object for an entry that a mask has blanked. It is there only while the host has the
// real one: git does not store what it finds, and the host's repository would then lack it.
func (s *store) lookInPacks(v *View, at *site) Answer {
	if !at.inListing && s.packsChanged() { // A listing has just looked.
		return s.scanFirst(v, true)
	}
	key := keyOf(at.id)
	for _, p := range s.packs {
		size, blanked := p.everBlanked(at.id)
		if !blanked {
			continue
		}
		data, _ := p.Stats()
		switch {
		case s.withheld[key]:
			a := v.placeholder(at.id, data)
			a.Substitute.Steady = true
			return a
		case !s.strays[key]:
			return s.rebuilt(at.id, data, size)
		}
		if a := s.recheckStray(v, at); a.stops() {
			return a
		}
		break
	}
	return unsure
}

// madeUpLoose describes a loose object that is on no disk. Its bytes are settled by its name and by version.
func madeUpLoose(like *tables.Stat, id objects.ID, size int64, version int64) *tables.Stat {
	st := *like
	st.Ino = madeUpInode(string(id))
	st.Mode, st.Nlink, st.Size, st.Born = unix.S_IFREG|0o444, 1, objects.LooseBlobSize(size), time.Unix(version, 0)
	return &st
}

// madeUpInode is higher than real inode numbers reach.
func madeUpInode(name string) uint64 { return 1<<47 | uint64(hashOf(name))&(1<<46-1) }

func (g *Guard) placeholder(id objects.ID, like *tables.Stat) Answer {
	text := gitfiles.Placeholder(id)
	return Answer{Substitute: &tables.Substitute{
		Stat: madeUpLoose(like, id, int64(len(text)), placeholderVersion), Listed: true,
		Open: func() (tables.Content, error) {
			g.placeholders.Store(keyOf(id), true)
			g.anyPlaceholders.Store(true)
			return lazyBytes(func() (*bytes.Reader, error) { return bytes.NewReader(objects.LooseBlob(text)), nil }), nil
		},
	}}
}

// The versions of a made-up loose object.
const (
	placeholderVersion = 1 + iota
	rebuiltVersion
)

func isPlaceholder(s *tables.Substitute) bool {
	return s != nil && s.Stat.Born.Unix() == placeholderVersion
}

func (s *store) rebuilt(id objects.ID, like *tables.Stat, size int64) Answer {
	if size > objects.MaxSize {
		err := fmt.Errorf("%s is stored as a delta on a withheld blob, and has over %d MiB", id, objects.MaxSize>>20)
		return Answer{Fleeting: true, Refusal: s.unreadable(err)}
	}
	rebuild := func() (*bytes.Reader, error) {
		content, err := objects.ReadBlob(s.guard.source.Tree, []string{s.folder}, id)
		return bytes.NewReader(objects.LooseBlob(content)), err
	}
	return Answer{Substitute: &tables.Substitute{
		Stat: madeUpLoose(like, id, size, rebuiltVersion), Listed: true, Steady: true,
		Open: func() (tables.Content, error) { return lazyBytes(sync.OnceValues(rebuild)), nil },
	}}
}

// lazyBytes are made at the first read, since the kernel may have them already.
type lazyBytes func() (*bytes.Reader, error)

func (made lazyBytes) ReadAt(p []byte, offset int64) (int, error) {
	reader, err := made()
	if err != nil {
		return 0, err
	}
	return reader.ReadAt(p, offset)
}

func (lazyBytes) Close() error { return nil }

// lookAtFanOut makes up the folder for made-up objects, if the host has none. A guarded store has every one, since the host's
// repack can blank any object. git looks for a loose one only once, so the kernel must not have kept that its folder is missing.
func (s *store) lookAtFanOut(v *View, at *site) Answer {
	if at.Stat != nil {
		return Answer{}
	}
	if a := s.packsUpToDate(v); a.stops() || !s.guarded() && !s.hasUnblanked() {
		return a
	}
	holdsAny := s.blanksAnyIn(at.id[0])
	if !holdsAny && s.madeByView() && !s.hasUnblanked() {
		return unsure // A program that copies a repository expects to make its folders.
	}
	st, err := v.source.Lstat(s.folder)
	if err != nil {
		return Answer{Refusal: s.unreadable(err)}
	}
	st.Ino, st.Nlink = madeUpInode(at.Path), 2
	return Answer{Substitute: &tables.Substitute{Stat: st, Listed: holdsAny, Steady: true}}
}

// madeUpNames returns what a listing of the store, or of a folder in it, has besides the disk's names.
func (s *store) madeUpNames(v *View, at *site) (a Answer) {
	if a := s.packsUpToDate(v); a.stops() {
		return a
	}
	if at.part == packFolder {
		return Answer{Extra: s.extractNames()}
	}
	if at.part == storeFolder {
		for first := range 256 {
			if s.blanksAnyIn(byte(first)) {
				a.Extra = append(a.Extra, fmt.Sprintf("%02x", first))
			}
		}
		return a
	}
	for _, p := range s.packs {
		for _, b := range p.blanksIn(at.id[0]) {
			if !s.strays[keyOf(b.id)] && !p.extract.Has(b.id) {
				a.Extra = append(a.Extra, b.id.String()[2:])
			}
		}
	}
	return a
}

// open says what a reader gets. Nothing is left unscanned, but for what the caller itself is fetching.
func (v *View) open(op *tables.Operation, at *site) Answer {
	s := at.store
	switch at.part {
	case alternates:
		return v.openAlternates(s)
	case head:
		return s.beginGit(v)
	case patch, resolution, lostBlob:
		return v.openCopy(at)
	case temporary:
		return v.openTemporary(op, at)
	case looseObject, packData, packIndex:
	default:
		return v.look(at)
	}
	a := s.inTurn(func() Answer {
		// A fetch reads its own objects back as bases, and would fail on a placeholder.
		ownWork := op.PID == s.writer && s.fresh[at.id]
		if len(s.fresh) > 0 && op.PID != s.writer {
			return s.scanFirst(v, false)
		}
		a := s.lookAtFile(v, at, ownWork)
		if a.Refusal == unscannedPack.Refusal && at.isMade() {
			return unsure
		}
		// git opens an index before it looks for a loose object.
		if wait := s.cachesDropped(); op.Op == tables.OpOpen && at.part == packIndex && wait.stops() {
			return wait
		}
		return a
	})
	if isPlaceholder(a.Substitute) {
		return v.openPlaceholder(at, a)
	}
	return a
}

// beginGit is for the open with which every git command starts. It need not wait for a scan yet,
// unless the kernel may have kept the made-up objects of a pack that has gone.
func (s *store) beginGit(v *View) Answer {
	if !s.turn.TryLock() {
		return Answer{}
	}
	defer s.endTurn()
	s.lookForHidden(v, false)
	if s.failure == nil && s.masksPacks() && s.packsChanged() {
		return s.scanFirst(v, true)
	}
	return s.cachesDropped()
}

// cachesDropped returns the wait until the kernel has forgotten what earlier masks made up. Only an open, which holds no folder's lock, may wait.
func (s *store) cachesDropped() Answer {
	dropped := s.dropped
	if dropped == nil || host.Closed(dropped) {
		return Answer{}
	}
	return Answer{Wait: func() { <-dropped }}
}

// openTemporary keeps what a failed fetch has left to the caller that wrote it. It has never been scanned.
func (v *View) openTemporary(op *tables.Operation, at *site) Answer {
	s := at.store
	if maker, made := v.made.Get(at.Path); !made || maker == op.PID || !strings.HasPrefix(at.rest, "pack/tmp_pack_") {
		return v.look(at)
	}
	return s.inTurn(func() Answer {
		if a := s.ready(v); a.stops() || len(s.counted) == 0 {
			return a
		}
		return absent
	})
}
