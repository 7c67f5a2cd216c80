package held

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/denyfs/denyfs/internal/console"
	"github.com/denyfs/denyfs/internal/escape"
	"github.com/denyfs/denyfs/internal/git/gitfiles"
	"github.com/denyfs/denyfs/internal/git/repos"
	"github.com/denyfs/denyfs/internal/git/revisions"
	"github.com/denyfs/denyfs/internal/host"
)

const (
	// longestWrite is how long git's version may equal the source's only by being half written.
	longestWrite = time.Minute
	// keptWithoutWorkTree is for a work tree that may be on a disk that is not mounted, or in a container.
	keptWithoutWorkTree = 30 * 24 * time.Hour
)

// Behind is a file that git has changed in a view, and that the host still has as it was.
type Behind struct {
	Path     string `json:"path"`
	WorkTree string `json:"work_tree"`
	// Change is "changed", "added" or "removed".
	Change string `json:"change"`
	// HostEdits says that the host's file has content that git does not have.
	HostEdits bool `json:"host_edits"`
	// Staged says that git's index has the change, so that a commit of the host's file would revert it.
	Staged bool `json:"staged"`
	// Review and Take are shell commands. There is no Take that would erase something, or could not bring git's version.
	Review string `json:"review"`
	Take   string `json:"take,omitempty"`
}

// List returns what is behind at or below a folder. It forgets the changes that have ended.
func List(stateDir, folder string) ([]Behind, error) {
	s, err := Open(stateDir)
	if err != nil {
		return nil, err
	}
	l := lister{store: s, repositories: map[string]repository{}}
	defer l.close()
	var (
		behind []Behind
		ended  []*Change
	)
	for _, c := range s.Below(folder) {
		state, err := c.State(host.Machine)
		if err != nil {
			continue // The view that shows the file refuses it, with the reason.
		}
		entry, tracked := l.entry(c)
		switch {
		case !host.Machine.Has(c.WorkTree):
			if state.restedFor(keptWithoutWorkTree) {
				ended = append(ended, c)
			}
		case state.Outdated(func() bool { return tracked }), l.hasNoFolder(c), state.Settled() && state.restedFor(longestWrite):
			ended = append(ended, c)
		case !state.Settled() && !entry.SkipWorktree && (isFile(state.Source) || isFile(state.Git)):
			behind = append(behind, l.describe(state))
		}
	}
	return behind, s.End(ended...)
}

// A lister reads each repository once.
type lister struct {
	store        *Store
	repositories map[string]repository
}

type repository struct {
	// index is nil if it cannot be read.
	index   *gitfiles.Index
	commits *revisions.Reader
}

func (l *lister) repository(gitDir string) repository {
	r, known := l.repositories[gitDir]
	if known {
		return r
	}
	read := func(name string) ([]byte, error) {
		return host.Machine.ReadFile(host.Join(gitDir, name), gitfiles.MaxIndexSize)
	}
	if data, err := read("index"); err == nil {
		r.index, _ = gitfiles.ParseIndex(data, read)
	}
	r.commits = revisions.Open(context.Background(), &repos.Finder{Source: &host.Source{Path: "/", Slots: make(host.Slots, 1)}}, gitDir)
	l.repositories[gitDir] = r
	return r
}

func (l *lister) close() {
	for _, r := range l.repositories {
		r.commits.Close()
	}
}

// entry counts a file as tracked if the index cannot be read, since nothing is then known to have ended.
func (l *lister) entry(c *Change) (entry gitfiles.Entry, tracked bool) {
	if index := l.repository(c.GitDir).index; index != nil {
		return index.Lookup(c.name())
	}
	return entry, true
}

// hasNoFolder reports whether the host has removed the folder that git made a file in.
func (l *lister) hasNoFolder(c *Change) bool {
	folder := path.Dir(c.Path)
	st, err := host.Machine.Find(folder)
	return err == nil && !st.IsDir() && l.store.At(folder) == nil
}

// name is the path in the work tree.
func (c *Change) name() string {
	name, _ := host.Below(c.WorkTree, c.Path)
	return name
}

// hasEdits reports whether the source has anything at or below a path that is in no commit. What was only staged is in none.
func (l *lister) hasEdits(path string) bool {
	st, err := host.Machine.Find(path)
	if c := l.store.At(path); isFile(st) {
		return c == nil || c.Source != VersionOf(st) || c.Blob == "" || l.repository(c.GitDir).commits.FileAt(c.Head, c.name()) != c.Blob
	}
	if st == nil {
		return err != nil
	}
	entries, err := host.Machine.List(path, -1)
	return err != nil || slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return l.hasEdits(host.Join(path, entry.Name())) })
}

// wouldErase is hasEdits for all that git would remove to write a file: a folder in its place, or a file in place of its folder.
func (l *lister) wouldErase(c *Change) bool {
	for above := path.Dir(c.Path); above != c.WorkTree; above = path.Dir(above) {
		if st, _ := host.Machine.Find(above); isFile(st) {
			return l.hasEdits(above)
		}
	}
	return l.hasEdits(c.Path)
}

func (l *lister) describe(s State) Behind {
	b := Behind{Path: s.Path, WorkTree: s.WorkTree, Change: "changed", HostEdits: l.wouldErase(s.Change)}
	if !isFile(s.Source) {
		b.Change = "added"
	}
	git := func(words ...string) string {
		return "git -C " + escape.Shell(s.WorkTree) + " " + strings.Join(words, " ")
	}
	file := "-- " + escape.Shell(literal(s.name()))
	entry, tracked := l.entry(s.Change)
	switch withheld := s.Withheld(); {
	case !isFile(s.Git):
		b.Change, b.Staged = "removed", !tracked
		b.Review, b.Take = git("log -1 -p", file), git("clean -fx", file)
	case entry.ID != "" && entry.Stage == 0 && s.indexed(entry):
		b.Staged, b.Review, b.Take = true, git("diff -R", file), git("restore", file)
	case withheld != "" && s.Keeps(withheld):
		b.Review = "less " + escape.Shell(s.Kept())
		if s.Git.IsRegular() {
			b.Take = fmt.Sprintf("install -DT -m %o %s %s", s.Git.Mode&0o700, escape.Shell(s.Kept()), escape.Shell(s.Path))
		}
	case withheld != "":
		b.Review = git("show", withheld.String())
	case isFile(s.Source):
		b.Review = git("diff --no-index --", escape.Shell(s.Path), escape.Shell(s.Stored()))
	default:
		b.Review = git("diff --no-index -- /dev/null", escape.Shell(s.Stored()))
	}
	if b.HostEdits || b.Change == "removed" && !b.Staged {
		b.Take = ""
	}
	return b
}

// indexed reports whether an entry is of git's version. One that went through a filter is known by its attributes.
func (s State) indexed(entry gitfiles.Entry) bool {
	return s.GitIs(entry.ID) || entry.Ino == uint32(s.Git.Ino) && entry.Ctime.Equal(s.Git.Ctime)
}

// literal spells a name as a pathspec that matches no other.
func literal(name string) string {
	if strings.HasPrefix(name, ":") || strings.ContainsAny(name, `*?[\`) {
		return ":(literal)" + name
	}
	return name
}

// Print tells a person of the files that are behind, up to a limit, and names the command that lists the rest.
func Print(w io.Writer, behind []Behind, limit int) {
	if len(behind) == 0 || w == nil {
		return
	}
	console.Warn(w, "git's changes to these files are held, so the host's copies are behind, and `git commit -a` there would revert them:")
	for _, b := range behind[:min(len(behind), limit)] {
		fmt.Fprintf(w, "  %s (%s)\n", escape.Text(b.Path), b.Change)
		if b.HostEdits {
			fmt.Fprintln(w, "    The host's file has edits that git does not have: merge the two by hand.")
		} else if b.Take == "" {
			fmt.Fprintln(w, "    The change is not staged, so there is nothing to take yet.")
		}
		fmt.Fprintln(w, "    review:", b.Review)
		if b.Take != "" {
			fmt.Fprintln(w, "    take:  ", b.Take)
		}
	}
	if len(behind) > limit {
		fmt.Fprintf(w, "  and %d more, in `denyfs status`\n", len(behind)-limit)
	}
}
