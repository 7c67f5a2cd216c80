package history

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/denyfs/denyfs/internal/git/gitfiles"
	"github.com/denyfs/denyfs/internal/git/objects"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

const (
	// maxStores bounds those that are kept in memory. The agent can make any number.
	maxStores = 512
	// maxWorktrees bounds the linked worktrees of one repository.
	maxWorktrees = 1024
)

// nameOf names a store's books after its folder, so that they follow it when it is moved.
// A device's number may be another after a restart, so it counts only where there is no time of birth.
func nameOf(folder *tables.Stat) string {
	if folder.Born.IsZero() {
		return fmt.Sprintf("%x-on-%x", folder.Ino, folder.Dev)
	}
	return fmt.Sprintf("%x-%x", folder.Ino, folder.Born.UnixNano())
}

func (g *Guard) known(folder string) *store {
	g.mu.RLock()
	defer g.mu.RUnlock()
	return g.stores[folder]
}

// storeOf returns the store in a folder that may be a git folder, or nil.
// One is known by its book even if the names by which git knows it are gone.
func (v *View) storeOf(gitDir string) *store {
	folder := host.Join(gitDir, "objects")
	st, err := v.source.Lstat(folder)
	if err != nil || !st.IsDir() && !st.IsSymlink() {
		return nil
	}
	if s := v.known(folder); s != nil && s.name == nameOf(st) {
		return s
	}
	if !v.hasGitsNames(gitDir) && !v.remembers(st) {
		return nil
	}
	if st.IsDir() {
		return v.register(folder, st, gitDir)
	}
	// The link's target may serve many git folders, as one that is borrowed from does.
	stores, _ := v.config.Finder.Stores(v.config.Life, folder) // If it cannot be followed, neither can git's reads.
	if len(stores) == 0 {
		return nil
	}
	s := v.lender(stores[0])
	if s != nil {
		s.memory.add(noteTop, v.topsOf(gitDir)...)
		s.serve(gitDir)
	}
	return s
}

func (g *Guard) hasGitsNames(gitDir string) bool {
	return strings.HasSuffix(gitDir, "/.git") || g.hasHead(gitDir) && g.source.Has(host.Join(gitDir, "refs"))
}

func (g *Guard) hasHead(gitDir string) bool {
	head, err := g.source.Lstat(host.Join(gitDir, "HEAD"))
	return err == nil && !head.IsDir()
}

func (g *Guard) remembers(folder *tables.Stat) bool {
	m := memory{book: g.bookAt(nameOf(folder))}
	notes, _ := m.sync() // If it cannot be read, then neither can the book of a store with a HEAD.
	return notes > 0
}

// lender returns the store in a folder that a repository takes objects from, whatever it is called.
func (v *View) lender(folder string) *store {
	st, err := v.source.Lstat(folder)
	if err != nil || !st.IsDir() {
		return nil
	}
	if gitDir, name := host.Split(folder); name == "objects" && v.hasGitsNames(gitDir) {
		return v.register(folder, st, gitDir)
	}
	return v.register(folder, st, "")
}

// register returns the store at a path. If it is new, what could later be changed to hide its work trees is remembered.
func (v *View) register(folder string, st *tables.Stat, gitDir string) *store {
	if s := v.known(folder); s != nil && s.name == nameOf(st) {
		return s
	}
	s := v.newStore(folder, st, gitDir)
	if notes, _ := s.memory.sync(); notes == 0 && v.config.Folder != "" { // The first scan reports an error.
		v.sweepOnce.Do(func() { go v.sweep() })
	}
	if made, _ := v.madeStores.Get(s.name); made {
		s.memory.add(noteMade, "")
	}
	s.memory.add(noteAt, folder)
	if gitDir != "" {
		s.memory.add(noteTop, v.topsOf(gitDir)...)
	}
	if first := v.enrol(s); first != s {
		return first
	}
	v.lendersOf(s)
	return s
}

// enrol adds a store, and returns it or the one that another operation has just added for the same folder.
func (g *Guard) enrol(s *store) *store {
	g.mu.Lock()
	defer g.mu.Unlock()
	old := g.stores[s.folder]
	if old != nil && old.name == s.name {
		return old
	}
	if old != nil {
		old.retire()
	}
	if len(g.stores) >= maxStores {
		for folder, other := range g.stores {
			if other.gitDir != "" && other.projectTop.Load() == nil {
				other.retire()
				delete(g.stores, folder)
			}
		}
	}
	g.stores[s.folder] = s
	odd := slices.DeleteFunc(slices.Collect(maps.Values(g.stores)), func(s *store) bool { return s.gitDir != "" })
	g.odd.Store(&odd)
	return s
}

// forget is for a store that the view has removed.
func (g *Guard) forget(s *store) {
	s.retire()
	g.bookAt(s.name + scanSuffix).Remove()
	s.memory.remove()
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.stores[s.folder] == s {
		delete(g.stores, s.folder)
	}
}

// lendersOf returns the stores that one borrows from, and has them withhold whatever it would.
func (v *View) lendersOf(s *store) (lenders []*store) {
	folders, _ := v.config.Finder.Stores(v.config.Life, s.folder) // Reading the list is refused if this has failed.
	for _, folder := range slices.Concat(folders, s.memory.all(noteLender)) {
		// The agent can write the list, and must not have just any folder read, or taken for a store.
		if folder == s.folder || !v.mayLend(folder) || slices.ContainsFunc(lenders, func(l *store) bool { return l.folder == folder }) {
			continue
		}
		if l := v.lender(folder); l != nil {
			lenders = append(lenders, l)
			s.memory.add(noteLender, folder)
			l.memory.add(noteTop, s.memory.all(noteTop)...)
			l.memory.add(noteSeen, s.memory.all(noteSeen)...)
			if top := s.projectTop.Load(); top != nil {
				l.projectTop.Store(top)
			}
		}
	}
	return lenders
}

func (v *View) mayLend(folder string) bool {
	if v.config.Confined && !v.config.Finder.Serves(folder) || host.Holds(folder, v.config.Project) {
		return false
	}
	st, err := v.source.Lstat(host.Join(folder, "pack"))
	if _, name := host.Split(folder); name == "objects" || err == nil && st.IsDir() {
		return true
	}
	names, _ := objects.Open(v.source.Tree, folder).Names("")
	return slices.ContainsFunc(names, isFanOut)
}

// topsOf returns the main work tree of a git folder, by its place and by its configuration.
func (g *Guard) topsOf(gitDir string) (tops []string) {
	if top, name := host.Split(gitDir); name == ".git" {
		tops = append(tops, top)
	}
	for _, file := range []string{"config", "config.worktree"} {
		for _, setting := range g.settingsIn(host.Join(gitDir, file)) {
			if setting.Key == "core.worktree" && setting.Value != "" {
				tops = append(tops, g.followed(host.From(gitDir, setting.Value)))
			}
		}
	}
	if len(tops) == 0 {
		return g.submoduleTops(gitDir)
	}
	return tops
}

func (g *Guard) settingsIn(file string) []gitfiles.Setting {
	text, _ := g.source.ReadFile(file, gitfiles.MaxConfigSize) // Then git cannot use it either.
	settings, _ := gitfiles.ParseConfig(text)
	return settings
}

func (g *Guard) followed(path string) string {
	r, _ := g.source.Follow(g.config.Life, host.Route{At: host.Stop{Path: "/"}}, path) // As far as it goes will do.
	return r.At.Path
}

// worktreesOf returns the git folders of a repository's linked worktrees.
func (g *Guard) worktreesOf(gitDir string) ([]string, error) {
	names, err := objects.Open(g.source.Tree, gitDir).Names("worktrees")
	if len(names) > maxWorktrees {
		return nil, fmt.Errorf("it has over %d worktrees", maxWorktrees)
	}
	for i, name := range names {
		names[i] = gitDir + "/worktrees/" + name
	}
	return names, err
}

// repositoryAt returns the store of the repository whose work tree starts at a folder, and its git folder.
func (v *View) repositoryAt(top string) (s *store, gitDir string) {
	gitDir = host.Join(top, ".git")
	st, err := v.source.Lstat(gitDir)
	if err == nil && !st.IsDir() {
		gitDir, err = v.config.Finder.GitDir(v.config.Life, gitDir, st)
	}
	if err != nil || gitDir == "" {
		return nil, ""
	}
	common, err := v.config.Finder.CommonDir(v.config.Life, gitDir)
	if err != nil || !host.Holds(v.source.Path, common) {
		return nil, ""
	}
	if s = v.storeOf(common); s != nil && common == gitDir && !s.memory.has(noteTop, top) {
		s.memory.add(noteTop, top)
		v.lendersOf(s)
	}
	return s, gitDir
}

// A repository is a work tree around some path.
type repository struct {
	*store
	top string
}

// around returns the repositories whose work trees hold a folder, innermost first.
func (v *View) around(folder string) (found []repository) {
	for top := folder; host.Holds(v.source.Path, top); top, _ = host.Split(top) {
		if s, gitDir := v.repositoryAt(top); s != nil && v.config.Finder.Serves(gitDir) {
			found = append(found, repository{s, top})
		}
		if top == "/" {
			break
		}
	}
	return found
}

// project returns the store of the project's repository, or nil. Its lenders are then known too.
func (v *View) project() *store {
	v.projectOnce.Do(func() {
		if found := v.around(v.config.Project); len(found) > 0 {
			v.projectStore = found[0].store
			v.projectStore.projectTop.Store(&found[0].top)
			v.lendersOf(v.projectStore)
		}
	})
	return v.projectStore
}

// meetBeforeChange has a store remembered before a change to one of the names by which it, or its work tree, is known.
func (v *View) meetBeforeChange(s *tables.Subject) {
	if s.Stat == nil || s.Stored != "" {
		return
	}
	switch folder, name := host.Split(s.Path); name {
	case "HEAD", "refs", "config", "config.worktree":
		v.storeOf(folder)
	case ".git":
		v.repositoryAt(folder)
	}
}

// Meet has the store in a folder remembered, if there is one, before the folder is moved.
func (v *View) Meet(folder string) {
	v.storeOf(folder)
	v.repositoryAt(folder)
}
