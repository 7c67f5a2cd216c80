package history

import (
	"fmt"
	"maps"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/denyfs/denyfs/internal/factbook"
	"github.com/denyfs/denyfs/internal/git/objects"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/internal/places"
	"github.com/denyfs/denyfs/tables"
)

const (
	// maxKeptOut bounds the blobs that are withheld or stray, which are all in memory.
	maxKeptOut = 2_000_000
	// maxProof bounds a file that is read to see if it has a withheld blob's bytes.
	maxProof = 64 << 20
	// maxTrivial bounds, without its line's end, a blob such as "{}", which two files have by chance.
	// Its id gives it away at once to anyone who tries them all. One more byte would make it a PIN.
	maxTrivial = 3
)

var (
	errTooManyKeptOut = fmt.Errorf("it has over %d blobs to keep out of the view", maxKeptOut)

	emptyBlobs = keysOfBlob(nil)
)

// verdicts is what the rules make of a store's facts.
type verdicts struct {
	// Of the book's notes, the first learned have been counted, the first judged put to the rules, and the first hashed put in paths.
	learned, judged, hashed, pathBytes int
	// paths also has those that a row matches.
	paths map[pathHash]string
	// wantsTrees says that some of them are those of trees that were missing.
	wantsTrees bool
	// tops are the work trees in which the paths are judged, and distinct those of them whose rows differ.
	tops, distinct []string
	// hasWorkTree says that files can have been staged, and so that a stray blob may be a secret.
	hasWorkTree bool
	// counted has the paths that count. unseen has those that will, once a hidden file is seen there.
	counted, unseen map[pathHash]bool
	// notesOn has the paths that spell an object's id and do not count yet, by that object.
	notesOn map[factbook.Key][]pathHash
	// One blob is never both withheld and a stray.
	withheld, strays map[factbook.Key]bool
	// unbarred has the strays that an index could still speak for.
	unbarred []factbook.Key
	// readded says that git has tried to store a withheld blob, so that the next index may prove it harmless.
	readded bool
}

// guarded reports whether the view shows git anything but the store's own bytes.
func (s *store) guarded() bool { return len(s.withheld) > 0 || s.masksPacks() }

// hidesUnknown reports whether what cannot be told from a secret is kept out.
func (s *store) hidesUnknown() bool { return s.hasWorkTree || len(s.counted) > 0 }

// A standing says what the rows make of a path of the past.
type standing uint8

const (
	allowed standing = iota
	countsIfSeen
	counts
)

func standingAt(p *places.Place) standing {
	switch rows := p.Match(tables.Read, false); {
	case rows.Deny == nil:
		return allowed
	case rows.Deny.Kind() != tables.BuiltIn, rows.Replaced != nil && rows.Replaced.Kind() != tables.BuiltIn:
		return counts
	}
	return countsIfSeen
}

// countsNow reports whether any path counts, even one that no commit has.
func (s *store) countsNow(v *View, path string) bool {
	return slices.ContainsFunc(s.distinct, func(top string) bool {
		p := v.rules.Places.Descent(top).To(path)
		standing := standingAt(&p)
		return standing == counts || standing == countsIfSeen && s.memory.has(noteSeen, path)
	})
}

// judge puts the new facts to the rules, or all of them if those have changed, and masks the packs to match.
func (sc *scan) judge(packs []*objects.Pack, whole bool) error {
	remembered, err := sc.memory.sync()
	if err != nil {
		return err
	}
	if err := sc.learnPaths(); err != nil {
		return err
	}
	anew := sc.serial < sc.view.serial || remembered != sc.remembered
	hidBefore, guardedBefore := sc.hidesUnknown(), sc.guarded()
	if whole || anew {
		moved := sc.findTops()
		anew = anew || moved
	}
	if anew {
		sc.judged, sc.counted, sc.unseen = 0, map[pathHash]bool{}, map[pathHash]bool{}
		sc.notesOn = map[factbook.Key][]pathHash{}
	}
	sc.judgePaths(sc.book.Notes()[sc.judged:])
	sc.findNotes(sc.book.Notes()[sc.judged:])
	sc.judged = sc.learned
	if found := sc.lookForHidden(sc.view, whole); found {
		return sc.judge(packs, whole)
	}
	sc.remembered, sc.due = remembered, true
	keys, all := sc.book.Changes()
	var wasWithheld, wereStrays map[factbook.Key]bool
	if anew = anew || all || sc.hidesUnknown() != hidBefore; anew {
		keys, wasWithheld, wereStrays = sc.suspects(), sc.withheld, sc.strays
		sc.withheld, sc.strays, sc.unbarred = map[factbook.Key]bool{}, map[factbook.Key]bool{}, nil
	}
	w := weighing{scan: sc, files: map[string][]factbook.Key{}}
	for _, key := range append(keys, sc.reweigh...) {
		w.weigh(key)
	}
	if counted := sc.countNotes(); counted {
		for _, key := range sc.suspects() {
			w.weigh(key)
		}
	}
	if anew {
		w.changed = !maps.Equal(wasWithheld, sc.withheld) || !maps.Equal(wereStrays, sc.strays)
		w.released = w.changed
	}
	if len(sc.withheld)+len(sc.strays) > maxKeptOut {
		return errTooManyKeptOut
	}
	masked, err := sc.maskPacks(packs, w.changed)
	// No event in a folder tells the kernel that it has other names.
	if sc.serial != 0 && (masked || w.released || sc.guarded() != guardedBefore) {
		dropped := make(chan struct{})
		sc.dropped = dropped
		go func() {
			sc.guard.config.DropCaches()
			close(dropped)
		}()
	}
	return err
}

// findTops reports whether the work trees are others than before.
func (sc *scan) findTops() bool {
	g, rules := sc.guard, sc.view.rules.Places
	tops := sc.memory.all(noteTop)
	if top := sc.projectTop.Load(); top != nil {
		tops = append(tops, *top)
	}
	for _, gitDir := range sc.gitDirs() {
		linked, _ := g.worktreesOf(gitDir) // The scan of the indexes has failed too.
		for _, own := range linked {
			dotGit, err := g.config.Finder.NamedDotGit(own)
			if err != nil {
				continue
			}
			// One that lies in a denied folder would take the whole repository with it.
			if top, _ := host.Split(g.followed(dotGit)); !rules.Hides(host.Stop{Path: host.Join(top, ".git")}) {
				tops = append(tops, top)
			}
		}
	}
	sc.hasWorkTree = len(tops) > 0 || len(sc.indexes) > 0
	// A bare repository may be a copy of the project's, and is no less so once it has been given a worktree.
	mayBeCopy := len(tops) == 0 || g.standsAlone(sc.gitDir)
	if len(tops) == 0 {
		tops = append(tops, path.Dir(sc.folder))
	}
	if mayBeCopy && host.Holds(g.config.Project, sc.folder) {
		tops = append(tops, g.config.Project)
	}
	slices.Sort(tops)
	tops = slices.Compact(tops)
	moved := !slices.Equal(tops, sc.tops)
	var distinct []places.Place
	sc.tops, sc.distinct = tops, nil
	for _, top := range tops {
		p := rules.ByName(top)
		if !slices.ContainsFunc(distinct, func(other places.Place) bool { return other.Rows().SameBelow(p.Rows()) }) {
			distinct, sc.distinct = append(distinct, p), append(sc.distinct, top)
		}
	}
	return moved
}

// judgePaths takes most of a later start, since no verdict outlasts its rules. So it uses every processor.
func (sc *scan) judgePaths(paths []string) {
	const leastShare = 2048
	if len(paths) == 0 {
		return
	}
	rules := sc.view.rules.Places
	var tops []places.Place
	for _, top := range sc.distinct {
		tops = append(tops, rules.Find(sc.guard.config.Life, top))
	}
	var workers sync.WaitGroup
	var noting sync.Mutex
	for share := range slices.Chunk(paths, max(leastShare, len(paths)/runtime.GOMAXPROCS(0)+1)) {
		workers.Go(func() {
			share := slices.DeleteFunc(slices.Sorted(slices.Values(share)), isFolderPath)
			for _, top := range tops {
				descent := rules.DescentFrom(top)
				for _, path := range share {
					p := descent.To(path)
					if standing := standingAt(&p); standing != allowed {
						noting.Lock()
						sc.noteStanding(path, standing)
						noting.Unlock()
					}
				}
			}
		})
	}
	workers.Wait()
	maps.DeleteFunc(sc.unseen, func(hash pathHash, _ bool) bool { return sc.counted[hash] })
}

func (s *store) noteStanding(path string, standing standing) {
	hash := s.hashPath(path)
	if standing == counts || s.memory.has(noteSeen, path) {
		s.counted[hash] = true
	} else {
		s.unseen[hash] = true
	}
}

// suspects returns every blob that may have to be kept out.
func (sc *scan) suspects() []factbook.Key {
	// Most facts are of no interest, and a map is too slow to ask about each.
	var mayCount [1 << 12]bool
	for hash := range sc.counted {
		mayCount[hash%pathHash(len(mayCount))] = true
	}
	// The answer is kept, so any other test needs another first word.
	question := fmt.Appendf(nil, "suspects %x %x", slices.Sorted(maps.Keys(sc.counted)), slices.Sorted(maps.Keys(sc.unseen)))
	return sc.book.Select(question, func(f factbook.Fact) bool {
		// The tests that are nearly always false come first, so that the processor can guess them.
		return f == stray || (mayCount[f%pathHash(len(mayCount))] || kindOf(f) == namedByStash) && namesBlob(f) && sc.nameCounts(f)
	})
}

// nameCounts reports whether a blob's having a path withholds it. What a stash took in as untracked needs no seeing.
func (s *store) nameCounts(f factbook.Fact) bool {
	return s.counted[pathOf(f)] || kindOf(f) == namedByStash && s.unseen[pathOf(f)]
}

// A weighing gives some blobs their verdicts.
type weighing struct {
	*scan
	// files has the keys of the readable files at each path that was tried as a proof.
	files map[string][]factbook.Key
	// changed says that some verdict has, and released that a stray is none any more.
	changed, released bool
}

func (w *weighing) weigh(key factbook.Key) {
	var denied, vouched, found, isBarred, harmless bool
	var otherPaths []pathHash
	var hostsPath pathHash
	w.facts = w.book.Facts(key, w.facts[:0])
	for _, f := range w.facts {
		vouched, found, isBarred = vouched || vouches(f), found || f == stray, isBarred || f == barred
		switch {
		case kindOf(f) == proven:
			harmless = harmless || !w.counted[pathOf(f)]
		case namesBlob(f) && w.nameCounts(f):
			denied = true
		case namesBlob(f) && pathOf(f) != 0:
			if otherPaths = append(otherPaths, pathOf(f)); vouches(f) && !w.unseen[pathOf(f)] {
				hostsPath = pathOf(f)
			}
		}
	}
	isStray := found && !vouched && w.hidesUnknown()
	if (denied || isStray) && !harmless {
		harmless = slices.Contains(emptyBlobs, key) || w.prove(key, otherPaths, hostsPath)
	}
	denied, isStray = denied && !harmless, isStray && !harmless
	// git cannot do without a blob that an index or a commit names.
	withheld := denied || isStray && len(otherPaths) > 0
	isStray = isStray && !withheld
	if isStray && !isBarred && !w.strays[key] {
		w.unbarred = append(w.unbarred, key)
	}
	w.changed = w.changed || withheld != w.withheld[key] || isStray != w.strays[key]
	w.released = w.released || w.strays[key] && !isStray
	if withheld {
		w.guard.notePathsOfWithheld(w.facts)
	}
	setMember(w.withheld, key, withheld)
	setMember(w.strays, key, isStray)
}

func setMember(set map[factbook.Key]bool, key factbook.Key, member bool) {
	if member {
		set[key] = true
	} else {
		delete(set, key)
	}
}

// prove looks for a readable file with a blob's bytes, at the paths that the blob has had.
// For a trivial blob, it is enough that the host has given it one of them.
func (w *weighing) prove(key factbook.Key, paths []pathHash, hostsPath pathHash) bool {
	if hostsPath != 0 && w.isTrivial(key) {
		w.book.Add(key, proven|hostsPath)
		return true
	}
	for _, hash := range paths {
		if slices.Contains(w.readableAt(w.pathWith(hash)), key) {
			w.book.Add(key, proven|hash)
			return true
		}
	}
	return false
}

func (w *weighing) isTrivial(key factbook.Key) bool {
	id := objects.ID(key[:])
	fanOut := id[:1].String()
	names, _ := w.reader.Names(fanOut) // Then it is not proven.
	for _, name := range names {
		if whole, isObject := objects.ParseID(fanOut + name); isObject && keyOf(whole) == key {
			id = whole
		}
	}
	if size, err := w.reader.Size(id); err != nil || size > maxTrivial+1 {
		return false
	}
	_, content, err := w.reader.Read(id)
	return err == nil && len(strings.TrimSuffix(string(content), "\n")) <= maxTrivial
}

func (w *weighing) readableAt(rel string) []factbook.Key {
	keys, tried := w.files[rel]
	if tried {
		return keys
	}
	for _, file := range w.filesAt(rel) {
		if !file.Stat.IsRegular() && !file.Stat.IsSymlink() || !w.view.rules.Readable(file) {
			continue
		}
		if content, err := w.guard.source.Bytes(file, maxProof); err == nil {
			keys = append(keys, keysOfBlob(content)...)
		}
	}
	w.files[rel] = keys
	return keys
}

// filesAt returns what each work tree has at a path. A tree can spell one that leaves it.
func (s *store) filesAt(rel string) (files []*tables.Subject) {
	if rel == "" || path.Clean("/"+rel) != "/"+rel || strings.Contains(rel, "\x00") {
		return nil
	}
	for _, top := range s.tops {
		if st, err := s.guard.source.Lstat(host.Join(top, rel)); err == nil {
			files = append(files, s.guard.source.Subject(host.Join(top, rel), st))
		}
	}
	return files
}
