package twins

import (
	"time"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/internal/places"
	"github.com/denyfs/denyfs/tables"
)

type deniedFile struct {
	path string
	id   tables.Identity
	born time.Time
	// lost marks a file that a disturbed walk did not find. Its inode number may have passed to another.
	lost bool
	rows [2]*tables.Row // by face
}

// A listing is what matters of one folder's entries. It is immutable.
// It has every denied file, linked or not, because a new link leaves no mark on the old name's folder.
type listing struct {
	id tables.Identity
	// ctime is zero if the folder could have changed again without moving it.
	ctime   time.Time
	folders []string
	denied  []*deniedFile
}

func (l *listing) describes(st *tables.Stat) bool {
	return l != nil && l.id == st.Identity && l.ctime.Equal(st.Ctime)
}

// list reads an open folder, unless it is as it was at the last listing.
func (h *Search) list(dir host.Folder, p *places.Place, last *listing) (*listing, error) {
	st, err := dir.Stat("")
	if err != nil || last.describes(st) {
		return last, err
	}
	l := &listing{id: st.Identity}
	if h.now().Sub(st.Ctime) > host.Tick(st.Ctime) {
		l.ctime = st.Ctime
	}
	entries, err := dir.Entries(-1)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if entry.IsDir() {
			l.folders = append(l.folders, entry.Name())
			continue
		}
		child := h.places.Named(p, entry.Name())
		if file := deniedAt(&child); file != nil {
			st, err := dir.Stat(entry.Name())
			if host.Absent(err) {
				continue
			}
			if err != nil {
				return nil, err
			}
			file.id, file.born = st.Identity, st.Born
			l.denied = append(l.denied, file)
		}
	}
	// What left the folder while it was being read may have gone to one that has been read already.
	if after, err := dir.Stat(""); err != nil || !after.Ctime.Equal(st.Ctime) {
		l.ctime = time.Time{}
	}
	return l, nil
}

func deniedAt(p *places.Place) *deniedFile {
	write := p.Match(tables.Write, false).Deny
	if write == nil {
		return nil
	}
	return &deniedFile{path: p.Path, rows: [2]*tables.Row{tables.Read: p.Match(tables.Read, false).Deny, tables.Write: write}}
}
