package places

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/denyfs/denyfs/internal/host"
)

// A Filesystem is known by its device number in the mount table. That is not
// always the number that stat gives: btrfs has one for each subvolume.
type Filesystem struct{ major, minor int }

// Mounts keeps a view's knowledge of the host's mounts up to date.
type Mounts struct {
	Source string
	// BindsChanged is called when every [Map] has gone out of date. It must not wait.
	BindsChanged func()

	reading sync.Mutex
	table   atomic.Pointer[Table]
}

// A Table is one reading of the mounts. It is immutable.
type Table struct {
	// Filesystems is by mount point.
	Filesystems map[string]Filesystem
	// Err says why the rest is out of date.
	Err error
	// origins has, for each bind mount in the source, the other paths to what is mounted there.
	origins map[string][]string
}

// Table returns the latest reading.
func (m *Mounts) Table() *Table { return m.table.Load() }

// Read takes a new reading.
func (m *Mounts) Read() *Table {
	m.reading.Lock()
	defer m.reading.Unlock()
	mounts, err := host.ReadMounts()
	old, table := m.table.Load(), newTable(m.Source, mounts)
	if err != nil {
		// Operations that have begun must not find the bind mounts gone.
		if old != nil {
			*table = *old
		}
		table.Err = fmt.Errorf("bind mounts cannot be checked (%w)", err)
	}
	m.table.Store(table)
	if old != nil && !maps.EqualFunc(old.origins, table.origins, slices.Equal) {
		m.BindsChanged()
	}
	return table
}

func newTable(source string, mounts host.MountTable) *Table {
	t := &Table{Filesystems: map[string]Filesystem{}, origins: map[string][]string{}}
	for _, m := range mounts {
		point := m.Mountpoint
		t.Filesystems[point] = Filesystem{m.Major, m.Minor}
		if point == "/" || !host.Holds(source, point) {
			continue
		}
		aliases, _ := mounts.Aliases(point)
		aliases = slices.DeleteFunc(aliases, func(alias string) bool { return alias == point })
		if len(aliases) > 0 {
			t.origins[point] = aliases
		}
	}
	return t
}

// Holding returns the filesystem that a path is on.
func (t *Table) Holding(path string) Filesystem {
	for {
		if id, ok := t.Filesystems[path]; ok || path == "/" {
			return id
		}
		path, _ = host.Split(path)
	}
}

// BindsBelow reports whether a bind mount lies anywhere in a folder.
func (t *Table) BindsBelow(folder string) bool {
	for point := range t.origins {
		if host.Holds(folder, point) {
			return true
		}
	}
	return false
}
