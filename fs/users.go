package fs

import "github.com/denyfs/denyfs/tables"

var _ tables.Users = (*place)(nil)

func (at *place) Lockers(id tables.Identity) []uint32 { return at.fs.locks.lockers(id) }

func (t *lockTable) lockers(id tables.Identity) (pids []uint32) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if file := t.files[id]; file != nil {
		for _, o := range file.owners {
			pids = append(pids, o.pid)
		}
	}
	return pids
}

func (at *place) OpenForWriting(id tables.Identity) bool {
	return at.fs.nodes.hasHandle(id, (*handle).writable)
}
