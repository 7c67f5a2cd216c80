package held

import (
	"context"
	"fmt"
	"io"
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

// List returns what is behind in the work trees at or below a folder. It forgets the changes that have ended.
func List(stateDir, folder string) ([]Behind, error) {
	s, err := Open(stateDir)
	if err != nil {
		return nil, err
	}
	var (
		behind []Behind
		ended  []*Change
		known  = map[string]repository{}
	)
	finder := &repos.Finder{Source: &host.Source{Path: "/", Slots: make(host.Slots, 1)}}
	for _, c := range s.Below(folder) {
		state, err := c.State(host.Machine)
		if err != nil {
			continue // The view that shows the file refuses it, with the reason.
		}
		_, err = host.Machine.Lstat(c.WorkTree)
		switch {
		case err != nil:
			if state.restedFor(keptWithoutWorkTree) {
				ended = append(ended, c)
			}
		case state.Outdated(), state.Same(false) && state.restedFor(longestWrite):
			ended = append(ended, c)
		case !state.Same(false) && (isFile(state.Source) || isFile(state.Git)):
			if _, opened := known[c.GitDir]; !opened {
				known[c.GitDir] = repository{readIndex(c.GitDir), revisions.Open(context.Background(), finder, c.GitDir)}
			}
			behind = append(behind, state.behind(known[c.GitDir]))
		}
	}
	for _, r := range known {
		r.commits.Close()
	}
	return behind, s.End(ended...)
}

type repository struct {
	index   *gitfiles.Index
	commits *revisions.Reader
}

// readIndex returns nil for one that cannot be read.
func readIndex(gitDir string) *gitfiles.Index {
	read := func(name string) ([]byte, error) {
		return host.Machine.ReadFile(host.Join(gitDir, name), gitfiles.MaxIndexSize)
	}
	data, err := read("index")
	if err != nil {
		return nil
	}
	index, _ := gitfiles.ParseIndex(data, read)
	return index
}

func (s State) behind(r repository) Behind {
	name, _ := host.Below(s.WorkTree, s.Path)
	// What was only staged is in no commit, and the index has moved on.
	index, committed := r.index, s.Blob != "" && r.commits.FileAt(s.Head, name) == s.Blob
	b := Behind{Path: s.Path, WorkTree: s.WorkTree, Change: "changed", HostEdits: isFile(s.Source) && !committed}
	var entry gitfiles.Entry
	tracked := false
	if index != nil {
		entry, tracked = index.Lookup(name)
	}
	git := func(words ...string) string {
		return "git -C " + escape.Shell(s.WorkTree) + " " + strings.Join(words, " ")
	}
	path := "-- " + escape.Shell(literal(name))
	if !isFile(s.Source) {
		b.Change = "added"
	}
	switch withheld := s.Withheld(); {
	case !isFile(s.Git):
		b.Change, b.Staged = "removed", index != nil && !tracked
		b.Review, b.Take = git("log -1 -p", path), git("clean -fx", path)
	case tracked && entry.Stage == 0 && s.indexed(entry):
		b.Staged, b.Review, b.Take = true, git("diff -R", path), git("restore", path)
	case withheld != "":
		b.Review = git("show", withheld.String())
	case isFile(s.Source):
		b.Review = git("diff --no-index --", escape.Shell(s.Path), escape.Shell(s.Stored()))
	default:
		b.Review = git("diff --no-index -- /dev/null", escape.Shell(s.Stored()))
	}
	if b.HostEdits || !b.Staged {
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
		} else if !b.Staged {
			fmt.Fprintln(w, "    The change is not staged: commit it in the view, and it can be taken.")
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
