package fs

import (
	"sync"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/tables"
)

// lockTable forwards record locks to the source. Each owner, which is a process or an open file,
// gets an open file description of its own there, so the source's kernel settles every conflict.
type lockTable struct {
	mu    sync.Mutex
	files map[tables.Identity]*lockedFile
}

type lockedFile struct {
	owners map[uint64]*lockOwner
	// claim is set while the mount has a SQLite database to itself.
	claim *walClaim
}

type lockOwner struct {
	fd int
	// via is the handle that it last locked through. Its release ends the locks, if no close has.
	via *handle
}

func (t *lockTable) set(h *handle, owner uint64, lock unix.Flock_t, passedThrough func(fd int) bool) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if file := t.files[h.file]; lock.Type == unix.F_UNLCK && (file == nil || file.owners[owner] == nil) {
		return nil
	}
	file, o, err := t.owner(h, owner)
	if err != nil {
		return err
	}
	if file.claim != nil && (inSQLiteRange(&lock) || lock.Type == unix.F_UNLCK) {
		err := file.claim.set(owner, lock)
		file.dropIdleClaim()
		if err != nil || inSQLiteRange(&lock) {
			return err
		}
	}
	if err := setLock(o.fd, lock); err != nil {
		return err
	}
	if beginsWALRead(&lock, o.fd) && !passedThrough(h.fd) {
		return file.claimFor(owner, lock)
	}
	return nil
}

func (t *lockTable) test(h *handle, owner uint64, lock *unix.Flock_t) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	fd := h.fd // holds no record lock, so it conflicts with them all
	if file := t.files[h.file]; file != nil {
		if file.claim != nil && inSQLiteRange(lock) {
			return file.claim.test(owner, lock)
		}
		if o := file.owners[owner]; o != nil {
			fd = o.fd
		}
	}
	return unix.FcntlFlock(uintptr(fd), unix.F_OFD_GETLK, lock)
}

func (t *lockTable) owner(h *handle, id uint64) (*lockedFile, *lockOwner, error) {
	file := t.files[h.file]
	if file != nil && file.owners[id] != nil {
		file.owners[id].via = h
		return file, file.owners[id], nil
	}
	fd, err := lockDescription(h)
	if err != nil {
		return nil, nil, err
	}
	if file == nil {
		if t.files == nil {
			t.files = map[tables.Identity]*lockedFile{}
		}
		file = &lockedFile{owners: map[uint64]*lockOwner{}}
		t.files[h.file] = file
	}
	file.owners[id] = &lockOwner{fd, h}
	return file, file.owners[id], nil
}

// lockDescription opens h's file again, for writing if it can: the owner may go on to take a write lock
// through another handle. Nothing is ever written through it.
func lockDescription(h *handle) (int, error) {
	for _, mode := range []int{unix.O_RDWR, int(h.flags & unix.O_ACCMODE)} {
		if fd, err := reopen(h.fd, mode); err == nil {
			return fd, nil
		}
	}
	// The file's mode no longer allows what the handle does.
	return unix.FcntlInt(uintptr(h.fd), unix.F_DUPFD_CLOEXEC, 0)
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
	if h.flocked.Load() {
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
}

func setLock(fd int, lock unix.Flock_t) error {
	return unix.FcntlFlock(uintptr(fd), unix.F_OFD_SETLK, &lock)
}

// unlockAndClose does not leave the unlocking to the close: a child that is being started holds a copy of every descriptor.
func unlockAndClose(fd int) {
	_ = setLock(fd, unix.Flock_t{Type: unix.F_UNLCK})
	closeFD(fd)
}
