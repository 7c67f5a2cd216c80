// Package locks forwards the record locks of a mount to its source, and gives a database whose users share memory to one side at a time.
package locks

import (
	"sync"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/tables"
)

// Table forwards record locks to the source. Each owner, which is a process or an open file,
// gets an open file description of its own there, so the source's kernel settles every conflict.
type Table struct {
	mu        sync.Mutex
	files     map[tables.Identity]*lockedFile
	allowance Allowance
}

// ownerCost is the most descriptors that one owner's locks on a file take, with a [claim].
const ownerCost = 4

// Allowance bounds the descriptors that programs in the mount can tie up.
type Allowance interface {
	Take(n int64) bool
	Give(n int64)
}

// Handle is one open of a file in the mount.
type Handle struct {
	ID       uint64
	FD       int
	File     tables.Identity
	Writable bool
	// SharedMemory is set on SQLite's -shm file and LMDB's lock file.
	SharedMemory bool
}

// NewTable returns a table with no lock in it.
func NewTable(allowance Allowance) *Table {
	return &Table{allowance: allowance, files: map[tables.Identity]*lockedFile{}}
}

type lockedFile struct {
	owners map[uint64]*lockOwner
	// claim is set while the mount has a database to itself.
	claim *claim
}

// Set locks or unlocks without waiting. needsNoClaim reports whether the mount and the host would share a mapping of the file.
func (t *Table) Set(h Handle, owner uint64, pid uint32, lock unix.Flock_t, needsNoClaim func(fd int) bool) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if file := t.files[h.File]; lock.Type == unix.F_UNLCK && (file == nil || file.owners[owner] == nil) {
		return nil
	}
	file, o, err := t.owner(h, owner)
	if err != nil {
		return err
	}
	if lock.Type != unix.F_UNLCK { // the kernel names no process for an unlock
		o.pid = pid
	}
	claimed := file.claim != nil && file.claim.bytes.holds(&lock)
	if claimed || file.claim != nil && lock.Type == unix.F_UNLCK {
		err := file.claim.set(owner, lock)
		file.dropIdleClaim()
		if err != nil || claimed {
			return err
		}
	}
	if err := o.set(lock); err != nil {
		return err
	}
	if bytes, shares := bytesToClaim(h, &lock, o.fd); shares && !needsNoClaim(h.FD) {
		return file.claimFor(owner, lock, bytes)
	}
	return nil
}

// IsClaimed reports whether the mount has a database to itself.
func (t *Table) IsClaimed(id tables.Identity) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	file := t.files[id]
	return file != nil && file.claim != nil
}

// Test is F_GETLK for an owner.
func (t *Table) Test(h Handle, owner uint64, lock *unix.Flock_t) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	file := t.files[h.File]
	if file == nil {
		return testLock(h.FD, lock)
	}
	if file.claim != nil && file.claim.bytes.holds(lock) {
		return file.claim.test(owner, lock)
	}
	fd := h.FD // holds no record lock, so it conflicts with them all
	if o := file.owners[owner]; o != nil {
		fd = o.fd
	}
	err := testLock(fd, lock)
	if err == nil && lock.Type != unix.F_UNLCK && lock.Pid < 0 {
		lock.Pid = file.holderOf(*lock)
	}
	return err
}

// holderOf returns the process in the mount that alone holds a lock, or 0. The source knows no process for our locks.
func (file *lockedFile) holderOf(held unix.Flock_t) int32 {
	for _, o := range file.owners {
		probe := unix.Flock_t{Type: unix.F_WRLCK, Start: held.Start, Len: held.Len}
		if testLock(o.fd, &probe) == nil && probe.Type == unix.F_UNLCK {
			return int32(o.pid)
		}
	}
	return 0
}

func (t *Table) owner(h Handle, id uint64) (*lockedFile, *lockOwner, error) {
	file := t.files[h.File]
	if file == nil {
		file = &lockedFile{owners: map[uint64]*lockOwner{}}
	}
	o := file.owners[id]
	if o != nil {
		return file, o, o.use(h)
	}
	if !t.allowance.Take(ownerCost) {
		return nil, nil, unix.ENOLCK
	}
	o = &lockOwner{fd: -1}
	if err := o.use(h); err != nil {
		t.allowance.Give(ownerCost)
		return nil, nil, err
	}
	t.files[h.File], file.owners[id] = file, o
	return file, o, nil
}

// UnlockAll ends an owner's record locks on a file.
func (t *Table) UnlockAll(id tables.Identity, owner uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if file := t.files[id]; file != nil && file.owners[owner] != nil {
		t.dismiss(id, owner)
	}
}

// Release ends the locks that only h was keeping.
func (t *Table) Release(h Handle) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if file := t.files[h.File]; file != nil {
		for owner, o := range file.owners {
			if o.via == h.ID {
				t.dismiss(h.File, owner)
			}
		}
	}
}

func (t *Table) dismiss(id tables.Identity, owner uint64) {
	file := t.files[id]
	unlockAndClose(file.owners[owner].fd)
	delete(file.owners, owner)
	if file.claim != nil {
		file.claim.dismiss(owner)
		file.dropIdleClaim()
	}
	if len(file.owners) == 0 {
		delete(t.files, id)
	}
	t.allowance.Give(ownerCost)
}

// Lockers returns the processes in the mount that hold, or have held, a record lock on a file that they still have open.
func (t *Table) Lockers(id tables.Identity) (pids []uint32) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if file := t.files[id]; file != nil {
		for _, o := range file.owners {
			pids = append(pids, o.pid)
		}
	}
	return pids
}
