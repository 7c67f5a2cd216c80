package fs

import (
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/tables"
)

// lockTable forwards record locks to the source. Each owner, which is a process or an open file,
// gets an open file description of its own there, so the source's kernel settles every conflict.
type lockTable struct {
	mu        sync.Mutex
	files     map[tables.Identity]*lockedFile
	waiters   atomic.Int32
	allowance *allowance
}

type lockedFile struct {
	owners map[uint64]*lockOwner
	// claim is set while the mount has a database to itself.
	claim *claim
}

func (t *lockTable) set(h *handle, owner uint64, pid uint32, lock unix.Flock_t, needsNoClaim func(fd int) bool) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if file := t.files[h.file]; lock.Type == unix.F_UNLCK && (file == nil || file.owners[owner] == nil) {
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
	if bytes, shares := bytesToClaim(h, &lock, o.fd); shares && !needsNoClaim(h.fd) {
		return file.claimFor(owner, lock, bytes)
	}
	return nil
}

func (t *lockTable) isClaimed(id tables.Identity) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	file := t.files[id]
	return file != nil && file.claim != nil
}

func (t *lockTable) test(h *handle, owner uint64, lock *unix.Flock_t) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	file := t.files[h.file]
	if file == nil {
		return testLock(h.fd, lock)
	}
	if file.claim != nil && file.claim.bytes.holds(lock) {
		return file.claim.test(owner, lock)
	}
	fd := h.fd // holds no record lock, so it conflicts with them all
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

func (t *lockTable) owner(h *handle, id uint64) (*lockedFile, *lockOwner, error) {
	file := t.files[h.file]
	if file == nil {
		file = &lockedFile{owners: map[uint64]*lockOwner{}}
	}
	o := file.owners[id]
	if o != nil {
		return file, o, o.use(h)
	}
	if !t.allowance.take(lockOwnerCost) {
		return nil, nil, unix.ENOLCK
	}
	o = &lockOwner{fd: -1}
	if err := o.use(h); err != nil {
		t.allowance.give(lockOwnerCost)
		return nil, nil, err
	}
	if t.files == nil {
		t.files = map[tables.Identity]*lockedFile{}
	}
	t.files[h.file], file.owners[id] = file, o
	return file, o, nil
}

// unlockAll ends an owner's record locks on a file.
func (t *lockTable) unlockAll(id tables.Identity, owner uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if file := t.files[id]; file != nil && file.owners[owner] != nil {
		t.dismiss(id, owner)
	}
}

// release ends the locks that only h was keeping.
func (t *lockTable) release(h *handle) {
	if h.locked.Load() {
		_ = unix.Flock(h.fd, unix.LOCK_UN) // passthrough may keep the description open
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if file := t.files[h.file]; file != nil {
		for owner, o := range file.owners {
			if o.via == h {
				t.dismiss(h.file, owner)
			}
		}
	}
}

func (t *lockTable) dismiss(id tables.Identity, owner uint64) {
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
	t.allowance.give(lockOwnerCost)
}
