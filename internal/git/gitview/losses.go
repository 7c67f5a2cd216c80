package gitview

import (
	"context"
	"path"
	"strings"

	"github.com/denyfs/denyfs/internal/git/gitfiles"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/internal/places"
	"github.com/denyfs/denyfs/tables"
)

// This file finds the denied files that an operation would make git, or jj, take for deleted.

// Strands reports whether moving a folder takes a tracked denied file from its entry. A repository inside it takes its index along.
// byGit reports whether the caller can be git, which is moving the entries too if it holds the index's lock.
func (v *View) Strands(ctx context.Context, folder string, byGit func() bool) (bool, error) {
	for rel, r := range v.indexes(ctx, folder) {
		top := path.Clean(strings.TrimSuffix(folder, rel))
		atRisk := r.err != nil || v.tracksDenied(top, r.index, rel)
		if atRisk && (r.repo == nil || !v.source.Has(host.Join(r.repo.gitDir, "index.lock")) || !byGit()) {
			return true, r.err
		}
	}
	return false, nil
}

// tracksDenied counts a committed env file too, which is shown only at the name that git has for it.
func (v *View) tracksDenied(top string, index *gitfiles.Index, folder string) bool {
	walk := v.places.Descent(top)
	for entry := range index.Below(folder) {
		p := walk.To(entry.Path)
		row := p.Match(tables.Read, entry.Mode == gitfiles.ModeGitlink).Deny
		if expected(entry) && row != nil && !v.isPlain(row, p.Path) {
			return true
		}
	}
	return false
}

// isPlain reports whether a row leaves a file alone whether or not git tracks it.
func (v *View) isPlain(row *tables.Row, path string) bool {
	if !row.SparesMost() {
		return false
	}
	st, err := v.source.Lstat(path)
	return host.Absent(err) || err == nil && (!st.IsRegular() || v.config.HasNoToken(row, v.source.Subject(path, st)))
}

// SweptOut returns a denied file that a new index for the path to leaves out along with other files, or "".
// The two are compared only if untracks reports that the caller is untracking files.
func (v *View) SweptOut(ctx context.Context, incoming *tables.Subject, to string, untracks func() bool, hidden func(places.Place) bool) string {
	r := v.RepoOf(ctx, to)
	if r == nil || !r.announced.Load() || incoming.Stat == nil || !untracks() {
		return ""
	}
	last, next := v.read(ctx, r).index, v.indexIn(incoming)
	if next == nil {
		return ""
	}
	walk, denied, others := v.places.Descent(r.top), "", false
	for entry := range last.All() {
		if _, kept := next.Lookup(entry.Path); kept {
			continue
		}
		if p := walk.To(entry.Path); hidden(p) {
			denied = p.Path
		} else {
			others = true
		}
	}
	if !others {
		return ""
	}
	return denied
}

// FirstHidden returns a tracked file of a work tree that no listing shows, or "".
func (v *View) FirstHidden(ctx context.Context, top string, hidden func(places.Place) bool) string {
	r := v.RepoOf(ctx, host.Join(top, ".git"))
	if r == nil {
		return ""
	}
	walk := v.places.Descent(r.top)
	for entry := range v.read(ctx, r).index.All() {
		if p := walk.To(entry.Path); expected(entry) && hidden(p) {
			return p.Path
		}
	}
	return ""
}
