package tables

import (
	"iter"
	"strings"
)

// Worktree is a linked worktree that lies inside another work tree of its repository. Both paths are clean and absolute.
type Worktree struct{ Outer, Inner string }

// Worktrees is a list of them, in a form that leaves rows comparable.
type Worktrees string

// With returns the list with one more.
func (all Worktrees) With(w Worktree) Worktrees {
	return all + Worktrees(w.Outer+"\x00"+w.Inner+"\x00")
}

// AlsoIn returns the row as one that holds in each inner tree as it does in the outer.
// A command can make a worktree, so an allow row stays as it is. So do the rows that no person wrote.
func (r Row) AlsoIn(all Worktrees) Row {
	if kind := r.Kind(); r.Effect != Allow && kind != BuiltIn && kind != AlwaysOn {
		r.worktrees = all
	}
	return r
}

// Worktrees yields those that [Row.AlsoIn] was given.
func (r *Row) Worktrees() iter.Seq[Worktree] {
	return func(yield func(Worktree) bool) {
		for rest := string(r.worktrees); rest != ""; {
			var w Worktree
			w.Outer, rest, _ = strings.Cut(rest, "\x00")
			w.Inner, rest, _ = strings.Cut(rest, "\x00")
			if !yield(w) {
				return
			}
		}
	}
}
