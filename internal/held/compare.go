package held

import (
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/git/gitfiles"
	"github.com/denyfs/denyfs/internal/git/objects"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// A State is both versions of a file at one moment. Either is nil if it is absent.
type State struct {
	*Change
	Source, Git *tables.Stat
	tree        *host.Tree
}

// State looks at both versions. The source's is in tree.
func (c *Change) State(tree *host.Tree) (s State, err error) {
	s = State{Change: c, tree: tree}
	if s.Source, err = tree.Find(c.Path); err == nil {
		s.Git, err = c.Stat()
	}
	return s, err
}

// Outdated reports whether the host has changed or removed the file since git did. tracked says whether the index has it now.
func (s State) Outdated(tracked func() bool) bool {
	return VersionOf(s.Source) != s.Record.Source || !isFile(s.Source) && s.WasStaged() && !tracked() ||
		s.Source.IsDir() && !s.Git.IsDir() && len(s.store.ChangedInside(s.tree, s.Path)) > 0
}

// ChangedInside returns the changes at any depth in a folder whose files the host has changed since.
// A folder that git has removed would hide those.
func (s *Store) ChangedInside(tree *host.Tree, folder string) []*Change {
	return slices.DeleteFunc(s.Below(folder), func(inside *Change) bool {
		st, err := tree.Find(inside.Path)
		return err != nil || VersionOf(st) == inside.Source
	})
}

// Settled reports whether nothing is behind: the versions are the same, or git has put back what it took a hidden file for.
// It reads a hidden file, so its answer is for a person.
func (s State) Settled() bool {
	if s.StandIn == "" || !isFile(s.Git) || !s.GitIs(s.StandIn) {
		return s.Same(false)
	}
	return s.Source == nil || sameKind(s.Source, s.Git)
}

func sameKind(a, b *tables.Stat) bool { return (a.Mode^b.Mode)&(unix.S_IFMT|unix.S_IXUSR) == 0 }

// restedFor reports whether git has left its version alone for that long.
func (s State) restedFor(pause time.Duration) bool {
	folder, err := host.Machine.Find(s.Folder)
	return err == nil && (folder == nil || time.Since(folder.Mtime) > pause) && (s.Git == nil || time.Since(s.Git.Ctime) > pause)
}

func isFile(st *tables.Stat) bool { return st != nil && !st.IsDir() }

// Withheld returns the blob for which git's version is a placeholder, or "".
func (s State) Withheld() gitfiles.ObjectID {
	text, _ := host.Machine.Bytes(s.gitsFile(), int64(gitfiles.MaxPlaceholder)) // What cannot be read is no placeholder.
	id, _ := gitfiles.ParsePlaceholder(text)
	return id
}

func (s State) gitsFile() *tables.Subject { return host.Machine.Subject(s.Stored(), s.Git) }

// GitIs reports whether git's version is a blob, or its placeholder.
func (s State) GitIs(id gitfiles.ObjectID) bool {
	return s.Withheld() == id || objects.IsBlob(host.Machine, s.gitsFile(), id)
}

type comparison struct {
	git          tables.Stat
	hidden, same bool
}

// Same reports whether git's version is the source's, in all that git tracks.
// A hidden source is not read, since the answer would confirm any number of guesses at its content.
func (s State) Same(hidden bool) bool {
	switch {
	case s.Source == nil || s.Git == nil:
		return s.Source == s.Git
	case s.Source.IsDir() || s.Git.IsDir():
		return s.Source.IsDir() == s.Git.IsDir()
	case !sameKind(s.Source, s.Git):
		return false
	}
	if last := s.compared.Load(); last != nil && last.git == *s.Git && last.hidden == hidden {
		return last.same
	}
	same := s.sameBytes(hidden)
	s.compared.Store(&comparison{*s.Git, hidden, same})
	return same
}

func (s State) sameBytes(hidden bool) bool {
	if hidden {
		return s.Blob != "" && s.GitIs(s.Blob)
	}
	source := s.tree.Subject(s.Path, s.Source)
	if id := s.Withheld(); id != "" {
		return id == s.Blob || objects.IsBlob(s.tree, source, id)
	}
	if s.Source.Size != s.Git.Size {
		return false
	}
	ours := s.tree.Digest(source)
	return ours != "" && ours == host.Machine.Digest(s.gitsFile())
}
