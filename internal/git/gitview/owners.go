package gitview

import (
	"cmp"
	"context"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/git/gitfiles"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// A sandbox maps one user and one group, so no stand-in can show git any other. git reads a file whose owner differs from
// its entry's and then notes the new one. It cannot read a denied file, so it is shown an index that has the note already.
// If it writes that back, the host's git finds the owner changed in turn, and reads the file, so no edit is hidden.

// An ownedIndex is one version of an index, with this user as the owner of the entries that git cannot open.
type ownedIndex struct {
	of   *tables.Stat
	view *View
	made time.Time
	// data is nil if no entry has another owner.
	data []byte
}

// OwnedIndex returns what is to be read in place of the file at a path, or nil.
func (v *View) OwnedIndex(ctx context.Context, path string) *tables.Substitute {
	r := v.shiftingIndexAt(path)
	if r == nil || r.asStored.Load() {
		return nil
	}
	owned := v.withOwner(ctx, r, path)
	if owned == nil || owned.data == nil {
		return nil
	}
	st := *cmp.Or(v.shiftedIndex(ctx, r, owned.of), owned.of)
	st.Born = owned.made
	return tables.Bytes(st, owned.data, false)
}

// Changing is for a change to the file at a path. Made bytes cannot be changed, so an index is then shown as it is stored.
func (v *View) Changing(path string) {
	if r := v.shiftingIndexAt(path); r != nil {
		r.asStored.Store(true)
	}
}

func (v *View) shiftingIndexAt(path string) *Repo {
	gitDir, isIndex := strings.CutSuffix(path, "/index")
	if !isIndex || !v.config.SoleOwner {
		return nil
	}
	for _, r := range v.known.nowShifting() {
		if r.gitDir == gitDir {
			return r
		}
	}
	return nil
}

// withOwner returns nil if the index cannot be read.
func (v *View) withOwner(ctx context.Context, r *Repo, path string) *ownedIndex {
	last := v.read(ctx, r)
	if last.index == nil || last.stat == nil {
		return nil
	}
	r.owning.Lock()
	defer r.owning.Unlock()
	if r.owned != nil && r.owned.view == v && sameVersion(r.owned.of, last.stat) {
		return r.owned
	}
	uid, gid := uint32(unix.Getuid()), uint32(unix.Getgid())
	var foreign []gitfiles.Entry
	walk := v.places.Descent(r.top)
	for entry := range last.index.All() {
		if entry.UID == uid && entry.GID == gid || entry.Mtime.Unix() == 0 {
			continue
		}
		if p := walk.To(entry.Path); mayNotOpen(&p) {
			foreign = append(foreign, entry)
		}
	}
	owned := &ownedIndex{of: last.stat, view: v, made: v.config.Now()}
	if len(foreign) > 0 {
		data, err := host.Content(v.source.Subject(path, last.stat), gitfiles.MaxIndexSize)
		if err != nil {
			return nil
		}
		owned.data = gitfiles.WithOwner(data, foreign, uid, gid)
	}
	r.owned = owned
	return owned
}
