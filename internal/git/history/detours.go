package history

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/denyfs/denyfs/internal/git/gitfiles"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// Under a mount, git follows a path on the host to the source itself, and reads the objects there as they are.

// pointerInView shows a .git file that names a git folder by its path in the source with a relative path instead,
// if that has something to withhold.
func (v *View) pointerInView(file *tables.Subject) Answer {
	if v.config.Confined || v.source.Mountpoint == v.source.Path || !file.Stat.IsRegular() || file.Created {
		return Answer{}
	}
	top, _ := host.Split(file.Path)
	text, _ := host.Content(file, gitfiles.MaxPointerSize) // Then git cannot read it either.
	target, err := gitfiles.ParseGitFile(text)
	if err != nil || !host.Holds(v.source.Path, filepath.Clean(target)) {
		return Answer{}
	}
	s, gitDir := v.repositoryAt(top)
	relative, err := filepath.Rel(top, gitDir)
	if s == nil || err != nil {
		return Answer{}
	}
	return s.inTurn(func() Answer {
		if a := s.upToDate(v); a.Wait != nil {
			return a
		} else if a.Refusal == nil && len(s.withheld) == 0 {
			return unsure
		}
		st := *file.Stat
		st.Born = st.Ctime
		return Answer{Substitute: tables.Bytes(st, []byte("gitdir: "+relative+"\n"), true)}
	})
}

// openAlternates refuses to send git round the view, to a store that has something to keep out.
func (v *View) openAlternates(s *store) Answer {
	paths, err := v.config.Finder.Alternates(s.folder)
	if err != nil {
		return Answer{Refusal: s.unreadable(err)}
	}
	lenders := v.lendersOf(s)
	if v.config.Confined {
		return Answer{}
	}
	for _, path := range paths {
		r, err := v.source.Follow(v.config.Life, host.Route{At: host.Stop{Path: s.folder, InView: true}}, path)
		if err != nil {
			return Answer{Refusal: s.unreadable(err)}
		}
		if r.At.InView {
			continue
		}
		// What that borrows in turn is out of sight too.
		outside, _ := v.config.Finder.Stores(v.config.Life, r.At.Path)
		for _, l := range lenders {
			if a := v.mayBeReadRaw(l, outside); a.stops() {
				return a
			}
		}
	}
	return Answer{}
}

func (v *View) mayBeReadRaw(l *store, outside []string) Answer {
	if !slices.Contains(outside, l.folder) {
		return Answer{}
	}
	return l.inTurn(func() Answer {
		if a := l.upToDate(v); a.stops() || len(l.withheld) == 0 {
			return a
		}
		return Answer{Refusal: &Refusal{
			Why:    fmt.Sprintf("it would have git read `%s` round the view, and that holds a denied file's past", l.folder),
			Advice: "A person can use `denyfs run`, or give the repository its own objects on the host: `git repack -a -d`, then remove this file.",
		}}
	})
}
