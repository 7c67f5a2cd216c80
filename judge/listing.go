package judge

import (
	"os"
	"time"

	"github.com/denyfs/denyfs/internal/host"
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
func (e *epoch) list(dir *os.File, p *place, last *listing) (*listing, error) {
	st, err := statAt(descriptor(dir), "")
	if err != nil || last.describes(st) {
		return last, err
	}
	l := &listing{id: st.Identity}
	if e.judge.options.Now().Sub(st.Ctime) > host.Tick(st.Ctime) {
		l.ctime = st.Ctime
	}
	entries, err := dir.ReadDir(-1)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if entry.IsDir() {
			l.folders = append(l.folders, entry.Name())
			continue
		}
		child := e.named(p, entry.Name())
		if file := deniedAt(&child); file != nil {
			st, err := statAt(descriptor(dir), entry.Name())
			if err == nil {
				file.id, file.born, l.denied = st.Identity, st.Born, append(l.denied, file)
			} else if !absent(err) {
				return nil, err
			}
		}
	}
	// What left the folder while it was being read may have gone to one that has been read already.
	if after, err := statAt(descriptor(dir), ""); err != nil || !after.Ctime.Equal(st.Ctime) {
		l.ctime = time.Time{}
	}
	return l, nil
}

func deniedAt(p *place) *deniedFile {
	write := p.match(tables.Write, false).Deny
	if write == nil {
		return nil
	}
	return &deniedFile{path: p.path, rows: [2]*tables.Row{tables.Read: p.match(tables.Read, false).Deny, tables.Write: write}}
}
