package replay

import (
	"path"
	"runtime"
	"sync"

	"golang.org/x/sys/unix"
)

// listerCount is enough for the kernel to take in one listing while the daemon makes the next.
const listerCount = 2

// listers are threads that list folders, and make no other call. The daemon knows them only so as to report nothing of that.
type listers struct {
	threads []uint32
	work    chan func()
}

func startListers() *listers {
	l := &listers{work: make(chan func())}
	started := make(chan uint32)
	for range listerCount {
		go func() {
			runtime.LockOSThread()
			started <- uint32(unix.Gettid())
			for job := range l.work {
				job()
			}
		}()
		l.threads = append(l.threads, <-started)
	}
	return l
}

// list has the kernel cache the names in folders. A program finds out for itself about one that cannot be listed.
func (l *listers) list(v *view, folders []string) {
	var all sync.WaitGroup
	left := make(chan string, len(folders))
	for _, folder := range folders {
		left <- path.Clean(folder)
	}
	close(left)
	for range l.threads {
		all.Add(1)
		l.work <- func() {
			defer all.Done()
			for folder := range left {
				_ = v.at(folder, unix.O_RDONLY|unix.O_DIRECTORY, list)
			}
		}
	}
	all.Wait()
}
