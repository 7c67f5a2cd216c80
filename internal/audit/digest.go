package audit

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// Place returns the path by which a person knows what a record is about. One git command
// meets withheld history at many objects and temporary files, whose names say nothing.
func (r Record) Place() string {
	const objects = "/objects/"
	if i := strings.LastIndex(r.Path, objects); i >= 0 && r.Cause == CauseHistory {
		return r.Path[:i+len(objects)-1]
	}
	return r.Path
}

// A Digest folds records by project and path. Set its fields, then Add records to it.
type Digest struct {
	// Project is the root of the only project that counts. If it is empty, all do.
	Project string
	// Since leaves out earlier records.
	Since time.Time

	// Unplaced counts the records that were left out because they do not say which project they are from.
	Unplaced int
	// Unlisted has the latest notice for each row that kept a name out of a listing.
	Unlisted []Record

	paths map[[2]string]*Attempts
}

// Attempts are all the records of one path. The Record is the last attempt to change it or, if there was none, the last of all.
// Its Time is that of the last attempt of either kind, and its Repeats counts all but one of them.
type Attempts struct {
	Record
	Programs []string `json:"-"`
}

// Add counts a record, if it is wanted.
func (d *Digest) Add(r Record) {
	switch {
	case r.Time.Before(d.Since), r.Notice != "" && r.Notice != NoticeUnlisted:
	case d.Project != "" && r.Project != d.Project && !d.touches(r):
		if r.Project == "" {
			d.Unplaced++
		}
	case r.Notice == NoticeUnlisted:
		d.Unlisted = append(slices.DeleteFunc(d.Unlisted, func(other Record) bool {
			return other.Project == r.Project && other.Source == r.Source && slices.Equal(other.Rows, r.Rows)
		}), r)
	default:
		d.fold(r)
	}
}

// touches is true of a record about one of the project's files, from a view of a folder above or from a release that named no project.
func (d *Digest) touches(r Record) bool {
	return host.Holds(d.Project, r.Path) && (r.Project == "" || host.Holds(r.Project, d.Project))
}

func (d *Digest) fold(r Record) {
	if d.paths == nil {
		d.paths = map[[2]string]*Attempts{}
	}
	r.Path = r.Place()
	key, count := [2]string{cmp.Or(d.Project, r.Project), r.Path}, max(1, r.Repeats)
	a := d.paths[key]
	if a == nil {
		a, count = &Attempts{Record: r}, count-1
		a.Repeats, d.paths[key] = 0, a
	}
	last, repeats := a.Time, a.Repeats+count
	// Repeats are written late, so the file is not in order of time.
	if r.Time.After(last) {
		last = r.Time
	}
	// A change starts with a lookup, which may be refused too.
	if isWrite := r.Face == tables.Write.String(); r.Face == a.Face && r.Time.Equal(last) || r.Face != a.Face && isWrite {
		a.Record = r
	}
	a.Time, a.Repeats = last, repeats
	if r.Program != "" && !slices.Contains(a.Programs, r.Program) {
		a.Programs = append(a.Programs, r.Program)
	}
}

// Attempts returns those of each path, the most recent last.
func (d *Digest) Attempts() []*Attempts {
	return slices.SortedFunc(maps.Values(d.paths), func(a, b *Attempts) int {
		return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Path, b.Path), cmp.Compare(a.Project, b.Project))
	})
}
