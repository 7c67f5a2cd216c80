package twins

import (
	"context"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// A closedFolder is one that a scan could not look into.
type closedFolder struct {
	stat *tables.Stat
	err  error
}

// mayHold reports whether a file could have a name in the folder.
// Its owner has put nothing there since the folder was last changed, if it cannot even be entered.
func (c closedFolder) mayHold(file *tables.Stat) bool {
	sealed := c.stat.Mode&unix.S_IXUSR == 0
	return file.UID == c.stat.UID && (!sealed || !file.Born.After(c.stat.Ctime.Add(host.Tick(c.stat.Ctime))))
}

// lookInside notes the denied files with a second name at or below a path that is closed to its own owner.
func (s *scan) lookInside(path string, dev uint64) error {
	h := s.search
	ctx, cancel := context.WithTimeout(h.life, scanPatience)
	defer cancel()
	top := h.places.Find(ctx, path)
	if top.Spot.Unread() != "" {
		top = h.places.ByName(path)
	}
	if !host.Holds(h.workspace(), path) {
		top.Spot = top.Spot.Anchored()
	}
	walk := h.places.DescentFrom(top)
	return h.tree.LinkedFiles(ctx, path, func(name string, inode uint64) {
		p := top
		if name != "" {
			p = walk.To(name)
		}
		if file := deniedAt(&p); file != nil {
			file.id = tables.Identity{Dev: dev, Ino: inode}
			s.note(file)
		}
	})
}

// closed deals with a path that cannot be listed because of folder, which is that path or lies above it.
func (s *scan) closed(path, folder string, st *tables.Stat, cause error) {
	if _, again := s.tried.LoadOrStore(path, true); again {
		return
	}
	if int(st.UID) == unix.Geteuid() {
		if err := s.lookInside(path, st.Dev); err == nil {
			return
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unlisted = append(s.unlisted, closedFolder{st, s.cannotList(folder, cause)})
}
