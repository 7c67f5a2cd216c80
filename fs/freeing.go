package fs

import (
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/host"
)

// Most of a removal's time goes into freeing the file's blocks, which may wait for the disk. A disk's filesystem does that
// once it has unlocked the folder, but the kernel keeps ours locked until we answer. So the file is held across its removal, and let go later.
const (
	// maxFreed and maxFreedSize bound the descriptors that wait, and the space that a program may miss for a moment.
	maxFreed, maxFreedSize = 64, 1 << 20
	// freeingDelay lets files gather, so that no removal has to wake a thread.
	freeingDelay = time.Millisecond
)

// freeing closes the last descriptors of removed files.
type freeing struct {
	mu      sync.Mutex
	waiting []int
	held    int // those, and the ones being closed
	// roomy is the volume that was last found to have room, since the last were closed.
	roomy *volume
}

// around runs a call that may take the last name of the file at a place.
func (f *freeing) around(at *place, call func() error) error {
	file := &at.info
	if !at.real() || !file.volume.local.Load() || file.Blocks == 0 || file.Size > maxFreedSize || !file.IsDir() && file.Nlink > 1 {
		return call()
	}
	if fd, err := host.Beneath(at.fd, at.name, unix.O_PATH, 0); err == nil {
		defer f.add(fd, file.volume)
	}
	return call()
}

func (f *freeing) add(fd int, on *volume) {
	f.mu.Lock()
	waits := f.held < maxFreed && (f.roomy == on || hasRoom(fd))
	if waits {
		if len(f.waiting) == 0 {
			time.AfterFunc(freeingDelay, f.free)
		}
		f.waiting, f.roomy = append(f.waiting, fd), on
		f.held++
	}
	f.mu.Unlock()
	if !waits {
		closeFD(fd)
	}
}

// hasRoom reports whether fd's filesystem is so far from full that no program is waiting for what a removal frees.
func hasRoom(fd int) bool {
	var disk unix.Statfs_t
	return unix.Fstatfs(fd, &disk) == nil && disk.Bavail*uint64(disk.Bsize) > 4*maxFreed*maxFreedSize && (disk.Files == 0 || disk.Ffree > 4*maxFreed)
}

// free closes those that wait. While it waits for the disk, the next call starts on others.
func (f *freeing) free() {
	f.mu.Lock()
	fds := f.waiting
	f.waiting, f.roomy = nil, nil
	f.mu.Unlock()
	for _, fd := range fds {
		closeFD(fd)
	}
	f.mu.Lock()
	f.held -= len(fds)
	f.mu.Unlock()
}
