package fs

import "github.com/denyfs/denyfs/tables"

var _ tables.Users = (*place)(nil)

func (at *place) Lockers(id tables.Identity) []uint32 { return at.fs.locks.Lockers(id) }

func (at *place) OpenForWriting(id tables.Identity) bool {
	return at.fs.nodes.hasHandle(id, (*handle).writable)
}
