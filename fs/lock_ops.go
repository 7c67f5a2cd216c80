package fs

import (
	"errors"
	"math"
	"math/rand/v2"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

const (
	// longestPause is the most that one of a few waiters lags behind the release of a lock.
	longestPause = 16 * time.Millisecond
	// crowdPause, times the number of waiters, is that for a crowd, whose tries must leave the processor to others.
	crowdPause = 500 * time.Microsecond
	maxWaiters = 1024
)

func (f *filesystem) GetLk(_ <-chan struct{}, in *fuse.LkIn, out *fuse.LkOut) fuse.Status {
	h := f.nodes.handle(in.Fh)
	if h == nil {
		return fuse.EBADF
	}
	if h.content != nil {
		out.Lk.Typ = unix.F_UNLCK
		return fuse.OK
	}
	lock := recordLock(&in.Lk)
	if err := f.locks.Test(h.forLocks(), in.Owner, &lock); err != nil {
		return statusOf(err)
	}
	out.Lk = fuse.FileLock{Typ: uint32(lock.Type), Start: uint64(lock.Start), End: math.MaxInt64, Pid: uint32(max(lock.Pid, 0))}
	if lock.Len > 0 {
		out.Lk.End = uint64(lock.Start + lock.Len - 1)
	}
	return fuse.OK
}

// SetLk gives a holder that has just closed its file a moment to go: the kernel reports the last close only after it has returned.
func (f *filesystem) SetLk(_ <-chan struct{}, in *fuse.LkIn) fuse.Status {
	h := f.nodes.handle(in.Fh)
	closing := func(other *handle) bool { return other != h && other.locked.Load() && other.flushed.Load() }
	for pause := longestPause / 64; ; pause *= 2 {
		mayClear := h != nil && pause < longestPause && f.nodes.hasHandle(h.file, closing)
		if err := f.tryLock(in); !errors.Is(err, unix.EAGAIN) || !mayClear {
			return statusOf(err)
		}
		time.Sleep(pause)
	}
}

// SetLkw waits by trying again, because a thread that waits in the source's kernel could not be interrupted.
func (f *filesystem) SetLkw(cancel <-chan struct{}, in *fuse.LkIn) fuse.Status {
	crowded := f.lockWaiters.Add(1) > maxWaiters
	defer f.lockWaiters.Add(-1)
	for pause := longestPause / 64; ; pause = min(2*pause, max(longestPause, crowdPause*time.Duration(f.lockWaiters.Load()))) {
		if err := f.tryLock(in); !errors.Is(err, unix.EAGAIN) {
			return statusOf(err)
		}
		if crowded {
			return fuse.Status(unix.ENOLCK)
		}
		select {
		case <-cancel:
			return fuse.EINTR
		case <-f.life.Done():
			return fuse.EINTR
		case <-time.After(pause/2 + rand.N(pause/2)): // A crowd that came at once must not try at once.
		}
	}
}

func (f *filesystem) tryLock(in *fuse.LkIn) (err error) {
	h := f.nodes.handle(in.Fh)
	if h == nil {
		return unix.EBADF
	}
	if h.content != nil {
		return nil // Nobody can change it.
	}
	h.locked.Store(true)
	switch {
	case in.LkFlags&fuse.LK_FLOCK != 0:
		how := map[uint32]int{unix.F_RDLCK: unix.LOCK_SH, unix.F_WRLCK: unix.LOCK_EX, unix.F_UNLCK: unix.LOCK_UN}[in.Lk.Typ]
		err = unix.Flock(h.fd, how|unix.LOCK_NB)
	case f.opts.ReadOnly && f.locks.SharesWithHost(h.forLocks(), recordLock(&in.Lk), f.canPassThrough):
		err = unix.EAGAIN
	default:
		wasClaimed := f.locks.IsClaimed(h.file)
		err = f.locks.Set(h.forLocks(), in.Owner, in.Lk.Pid, recordLock(&in.Lk), f.needsNoClaim)
		if h.sharedMemory && !wasClaimed && f.locks.IsClaimed(h.file) {
			f.device.DropPages(h.node.id) // the host may have used this memory since the open
		}
	}
	if err == nil && in.Lk.Typ != unix.F_UNLCK {
		f.refresh(h)
	}
	return err
}

func (f *filesystem) needsNoClaim(fd int) bool { return f.opts.ReadOnly || f.canPassThrough(fd) }

// refresh makes the kernel see what the lock's last holder wrote, without waiting for inotify.
func (f *filesystem) refresh(h *handle) {
	f.relay.awaitResize(h.node.id)
	f.nodes.Lock()
	n := h.node
	now, cached, pages := info{volume: h.volume}, n.hasPages && n.backing == 0, n.pages
	f.nodes.Unlock()
	if now.Read(h.fd, "", 0) != nil {
		return
	}
	// SQLite locks its -shm file at every step, and maps it. Only this side is using it: see package locks.
	if !cached || pages == now.stamp() || h.sharedMemory {
		f.device.ExpireAttrs(n.id)
		return
	}
	settled := now.settledStamp()
	f.device.DropPages(n.id)
	f.raiseSize(h, now.Size) // the kernel may throw the new size away when it asks for it
	f.nodes.Lock()
	n.pages = settled
	f.nodes.Unlock()
}

func recordLock(lk *fuse.FileLock) unix.Flock_t {
	lock := unix.Flock_t{Type: int16(lk.Typ), Start: int64(lk.Start)}
	if lk.End != math.MaxInt64 {
		lock.Len = int64(lk.End - lk.Start + 1)
	}
	return lock
}
