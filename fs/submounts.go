package fs

import (
	"maps"
	"sync"

	"github.com/moby/sys/mountinfo"

	"github.com/denyfs/denyfs/internal/host"
)

// followMounts calls changed whenever the mounts inside source may have changed, which raises no event on the
// folders under them. Before that it calls gone for each one that has left.
func followMounts(source string, gone func(id uint64), changed func()) (stop func(), _ error) {
	var mu sync.Mutex
	var known map[mountinfo.Info]bool
	inside := func(table host.MountTable) map[mountinfo.Info]bool {
		set := map[mountinfo.Info]bool{}
		for _, m := range table.Below(source) {
			set[mountinfo.Info{ID: m.ID, Major: m.Major, Minor: m.Minor, Root: m.Root, Mountpoint: m.Mountpoint}] = true
		}
		return set
	}
	mu.Lock()
	defer mu.Unlock()
	stop, err := host.WatchMounts(func(table host.MountTable, err error) {
		mu.Lock()
		defer mu.Unlock()
		before := known
		if err == nil {
			known = inside(table)
		}
		for m := range before {
			if !known[m] {
				gone(uint64(m.ID))
			}
		}
		if err != nil || !maps.Equal(before, known) {
			changed()
		}
	})
	table, _ := host.ReadMounts() // Without it, the first change finds every mount new.
	known = inside(table)
	return stop, err
}
