package tables

// Worktree is a linked worktree that lies inside another work tree of its repository. Both paths are clean and absolute.
type Worktree struct{ Outer, Inner string }

// AlsoIn returns the row as one that holds in each inner tree as it does in the outer.
// A command can make a worktree, so an allow row stays as it is. So do the rows that no person wrote.
// The list must not change. It is a pointer so that rows can be compared.
func (r Row) AlsoIn(all *[]Worktree) Row {
	if kind := r.Kind(); r.Effect != Allow && kind != BuiltIn && kind != AlwaysOn {
		r.worktrees = all
	}
	return r
}

// Worktrees returns those that [Row.AlsoIn] was given.
func (r *Row) Worktrees() []Worktree {
	if r.worktrees == nil {
		return nil
	}
	return *r.worktrees
}
