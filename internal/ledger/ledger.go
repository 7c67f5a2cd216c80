// Package ledger remembers, across runs, what a view has put in a repository's index for the files that the built-in rows guard.
// The index alone cannot tell that from what the host put there, since the host's git keeps the entries that it finds.
package ledger

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/renameio/v2"

	"github.com/denyfs/denyfs/internal/dirs"
	"github.com/denyfs/denyfs/tables"
)

const (
	version = 1
	// maxBrought bounds a record. Past it, the record is closed.
	maxBrought = 1024
	lockWait   = 2 * time.Second
)

// An Entry is a path in an index with its blob's id, both in hexadecimal, since a path need not be UTF-8.
type Entry struct {
	Path string `json:"path"`
	ID   string `json:"id"`
}

// Brought is an entry that an index from a view has had, and when it last came.
type Brought struct {
	Entry
	At time.Time `json:"at"`
}

// A Record is about one git folder. There is none until a view brings an entry.
type Record struct {
	Version int `json:"version"`
	// Hosts has the last entries that were known to be the host's.
	Hosts   []Entry   `json:"hosts,omitempty"`
	Brought []Brought `json:"brought,omitempty"`
	// Closed, if set, is when a view may last have brought entries unseen. From then on any may be a view's.
	Closed time.Time `json:"closed,omitzero"`
}

// BroughtAt returns when a view last brought an entry, or may have. It is zero for one of the host's.
func (r *Record) BroughtAt(e Entry) time.Time {
	if i := slices.IndexFunc(r.Brought, func(b Brought) bool { return b.Entry == e }); i >= 0 {
		return r.Brought[i].At
	}
	return r.Closed
}

// HostsID returns the id that the host's index had at an entry's path, or "".
func (r *Record) HostsID(e Entry) string {
	if r.BroughtAt(e).IsZero() {
		return e.ID
	}
	if i := slices.IndexFunc(r.Hosts, func(other Entry) bool { return other.Path == e.Path }); i >= 0 {
		return r.Hosts[i].ID
	}
	return ""
}

// A Change is what a view is about to do to an index.
type Change struct {
	// After has the new entries, and Before those that they replace.
	Before, After []Entry
	// Unseen says that what will be in the index is not known, so that any entry may be replaced.
	Unseen bool
}

func (r *Record) apply(c Change, now time.Time) {
	for _, e := range c.Before {
		if id := r.HostsID(e); id != "" {
			r.Hosts = slices.DeleteFunc(r.Hosts, func(other Entry) bool { return other.Path == e.Path })
			r.Hosts = append(r.Hosts, Entry{e.Path, id})
		}
	}
	for _, e := range c.After {
		r.Brought = slices.DeleteFunc(r.Brought, func(b Brought) bool { return b.Entry == e })
		if !slices.Contains(r.Hosts, e) {
			r.Brought = append(r.Brought, Brought{e, now})
		}
	}
	if c.Unseen || len(r.Brought) > maxBrought {
		r.Closed, r.Brought = now, nil
	}
}

// Ledger is the folder of records. Any number of processes may share it.
type Ledger struct{ folder string }

// In returns the ledger of a state folder, or nil if there is no such folder. It creates nothing.
func In(stateDir string) *Ledger {
	if stateDir == "" {
		return nil
	}
	return &Ledger{filepath.Join(stateDir, "indexes")}
}

// fileOf goes by what lasts when a git folder is moved, or its disk is given another number.
func (l *Ledger) fileOf(gitDir *tables.Stat) string {
	return filepath.Join(l.folder, fmt.Sprintf("%d-%d.json", gitDir.Ino, max(gitDir.Born.Unix(), 0)*1e9+int64(gitDir.Born.Nanosecond())))
}

// Read returns the record of a git folder. One that cannot be understood is closed.
func (l *Ledger) Read(gitDir *tables.Stat) *Record {
	data, err := os.ReadFile(l.fileOf(gitDir))
	if errors.Is(err, fs.ErrNotExist) {
		return &Record{Version: version}
	}
	var r Record
	if err != nil || json.Unmarshal(data, &r) != nil || r.Version != version {
		return &Record{Version: version, Closed: time.Now()}
	}
	return &r
}

// Note stores a change, which must not be made if that fails. Everyday use of git stores nothing.
func (l *Ledger) Note(gitDir *tables.Stat, c Change) error {
	if len(c.Before)+len(c.After) > 2*maxBrought {
		c = Change{Unseen: true}
	}
	if !c.Unseen && len(c.After) == 0 {
		return nil
	}
	return dirs.Locked(l.folder, time.Now().Add(lockWait), func() error {
		r := l.Read(gitDir)
		r.apply(c, time.Now())
		data, err := json.Marshal(r)
		if err != nil {
			return err
		}
		return renameio.WriteFile(l.fileOf(gitDir), data, 0o600)
	})
}
