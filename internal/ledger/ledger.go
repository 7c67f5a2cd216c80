// Package ledger remembers, across runs, what a view has put in a repository's index for its env files.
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

// A Record is about one git folder. There is none until a view brings an entry.
type Record struct {
	Version int `json:"version"`
	// Hosts has the last entries that were known to be the host's.
	Hosts []Entry `json:"hosts,omitempty"`
	// Brought has every other entry that an index from a view has had.
	Brought []Entry `json:"brought,omitempty"`
	// Closed says that a view may have brought entries unseen, so no later one counts as the host's.
	Closed bool `json:"closed,omitempty"`
}

// HostsID returns the id that the host's index had at an entry's path, or "".
func (r *Record) HostsID(e Entry) string {
	if !r.Closed && !slices.Contains(r.Brought, e) {
		return e.ID
	}
	if i := slices.IndexFunc(r.Hosts, func(other Entry) bool { return other.Path == e.Path }); i >= 0 {
		return r.Hosts[i].ID
	}
	return ""
}

// A Change is what a view is about to do to an index.
type Change struct {
	Before, After []Entry
	// Unseen says that what will be in the index is not known.
	Unseen bool
}

func (r *Record) with(c Change) Record {
	next := Record{Version: version, Brought: slices.Clone(r.Brought), Closed: r.Closed || c.Unseen}
	for _, e := range c.Before {
		if id := r.HostsID(e); id != "" {
			next.Hosts = append(next.Hosts, Entry{e.Path, id})
		}
	}
	for _, e := range c.After {
		if !slices.Contains(next.Hosts, e) && !slices.Contains(next.Brought, e) {
			next.Brought = append(next.Brought, e)
		}
	}
	if next.Closed || len(next.Brought) > maxBrought {
		next.Closed, next.Brought = true, nil
	}
	return next
}

// Ledger is the folder of records. Any number of processes may share it.
type Ledger struct{ folder string }

// In returns the ledger of a state folder. It creates nothing.
func In(stateDir string) *Ledger { return &Ledger{filepath.Join(stateDir, "indexes")} }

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
		return &Record{Version: version, Closed: true}
	}
	return &r
}

// Note stores a change, which must not be made if that fails. Everyday use of git stores nothing.
func (l *Ledger) Note(gitDir *tables.Stat, c Change) error {
	if len(c.Before)+len(c.After) > 2*maxBrought {
		c = Change{Unseen: true}
	}
	last := l.Read(gitDir)
	next := last.with(c)
	if next.Closed == last.Closed && slices.Equal(next.Brought, last.Brought) && (len(next.Brought) == 0 || slices.Equal(next.Hosts, last.Hosts)) {
		return nil
	}
	if err := os.MkdirAll(l.folder, 0o700); err != nil {
		return err
	}
	lock, err := dirs.Lock(l.folder, time.Now().Add(lockWait))
	if err != nil {
		return err
	}
	defer lock.Close()
	data, err := json.Marshal(l.Read(gitDir).with(c))
	if err != nil {
		return err
	}
	return renameio.WriteFile(l.fileOf(gitDir), data, 0o600)
}
