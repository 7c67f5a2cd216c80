package fs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/fs/internal/device"
	"github.com/denyfs/denyfs/fs/internal/locks"
	"github.com/denyfs/denyfs/fs/mounting"
	"github.com/denyfs/denyfs/fs/replay"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// Judge rules on one operation. It is called from many threads at once.
type Judge interface {
	Judge(ctx context.Context, op *tables.Operation) tables.Ruling
}

// Options describes one mount. Source and Judge are required.
type Options struct {
	// Source is the folder to show, by its absolute path.
	Source string
	// Project is the folder, at or under Source, whose device shows its own inode numbers. It defaults to Source.
	Project string
	Judge   Judge
	// ReadOnly refuses every change with EROFS.
	ReadOnly bool
	// NoExec has [Mount] make a mount from which no program can be run.
	NoExec bool
	// AllowOther serves every user, with the kernel's permission checks on.
	AllowOther bool
	// SoleOwner reports every file as this process's user's. A user namespace that maps only that
	// user needs it, because the kernel refuses to change a file whose owner it cannot map.
	SoleOwner bool
	Log       logrus.FieldLogger
	// Notice is told once of each kind of trouble that a person should hear of. It must not block. The default logs it.
	Notice func(name, sentence string)
	// Debug logs every FUSE request and reply, with the first bytes of what is read and written.
	Debug bool
	// Replayer lets [Serve] tell file watchers of the host's changes. It is a socket to a thread that runs [replay.Serve]
	// in the PID namespace that mounted the connection, and in another process than this. [Mount] starts its own.
	Replayer *os.File
	// Proc returns the path of the proc filesystem that knows the callers, if that is not /proc. It serves only for speed.
	Proc func() string
}

// Server serves one FUSE connection.
type Server struct {
	fs      *filesystem
	workers *device.Workers
	number  string
	detach  func() error
	close   func() error
}

// filesystem answers the kernel's requests. Its operations are in the *_ops.go files.
type filesystem struct {
	fuse.RawFileSystem // answers ENOSYS to the rest

	opts        Options
	self        fuse.Owner
	device      *device.Device
	life        context.Context // ends with the connection
	source      *source
	nodes       *nodeTable
	watcher     *watcher
	watchFrom   time.Time
	notifier    *notifier
	relay       *relay
	allowance   allowance
	locks       *locks.Table
	lockWaiters atomic.Int32
	reopens     reopens
	retries     retries
	sweeps      sweeps
	freeing     freeing
	passthrough passthrough
	// names is held alone by a rename and shared by every other operation, from resolving to acting,
	// so that nothing in the mount moves or changes what is being judged.
	names sync.RWMutex
	// screening is held from the ruling on a screened write to the write, so that two cannot add up to what neither showed.
	screening sync.Mutex
	// reviewing is shared by those who work out notices, until they have queued them.
	reviewing sync.RWMutex
	// catchingUp is held from taking the brief answers until their notices are queued.
	catchingUp sync.Mutex
	warned     sync.Map
}

// warnOnce logs trouble that every later operation would repeat.
func (f *filesystem) warnOnce(message string) {
	if _, again := f.warned.LoadOrStore(message, nil); !again {
		f.opts.Log.Warn(message)
	}
}

// Mount mounts opts.Source at the folder point and returns once it is being served.
// Root mounts by itself; any other user needs fusermount3.
func Mount(point string, opts Options) (*Server, error) {
	point, err := mounting.CanonicalPoint(point)
	if err != nil {
		return nil, err
	}
	f, err := newFilesystem(point, opts)
	if err != nil {
		return nil, err
	}
	// All that can fail comes before the first request is answered: no program may see the mount work and then go.
	m, err := mounting.Attach(point, mounting.Options{Source: f.opts.Source, ReadOnly: opts.ReadOnly, NoExec: opts.NoExec, AllowOther: opts.AllowOther})
	if err != nil {
		f.source.close()
		return nil, err
	}
	if !opts.ReadOnly || f.self.Uid == 0 {
		f.relay = newRelay(f, func(ctx context.Context) (*replay.Replayer, error) {
			return replay.Start(ctx, point, m.Number, opts.ReadOnly)
		})
	}
	server, err := f.serve(m.Device, m.Detach)
	if err == nil {
		server.number = m.Number
	}
	return server, err
}

// Serve serves a /dev/fuse descriptor that was mounted elsewhere with [mounting.Data], and takes it over.
func Serve(fd int, opts Options) (*Server, error) {
	f, err := newFilesystem("", opts)
	if err != nil {
		_ = unix.Close(fd)
		return nil, err
	}
	// Such a connection ends with one command, and a process that has had inotify watches takes 10 ms longer to end.
	f.watchFrom = time.Now().Add(100 * time.Millisecond)
	if opts.Replayer != nil {
		f.relay = newRelay(f, func(context.Context) (*replay.Replayer, error) { return replay.Connect(opts.Replayer), nil })
	}
	return f.serve(fd, func() error { return nil })
}

func newFilesystem(point string, opts Options) (*filesystem, error) {
	if err := opts.attach(point); err != nil {
		return nil, err
	}
	if opts.Log == nil {
		opts.Log = logrus.StandardLogger()
	}
	if opts.Notice == nil {
		opts.Notice = func(_, sentence string) { opts.Log.Warn(sentence) }
	}
	src, err := openSource(opts.Source, opts.Project)
	if err != nil {
		return nil, fmt.Errorf("cannot open the source %q: %w", opts.Source, err)
	}
	f := &filesystem{
		RawFileSystem: fuse.NewDefaultRawFileSystem(),
		opts:          opts,
		self:          fuse.Owner{Uid: uint32(os.Geteuid()), Gid: uint32(os.Getegid())},
		source:        src,
		nodes:         newNodeTable(opts.Source, &src.rootInfo, opts.AllowOther),
	}
	f.allowance.warn, f.locks = f.warnOnce, locks.NewTable(&f.allowance)
	return f, nil
}

func (f *filesystem) serve(fd int, detach func() error) (*Server, error) {
	dev, err := device.Open(fd)
	if err != nil {
		f.source.close()
		return nil, errors.Join(err, detach())
	}
	f.device = dev
	f.notifier = newNotifier(dev, f.nodes)
	s := &Server{fs: f, detach: detach}
	s.workers = device.NewWorkers(dev, fuse.NewProtocolServer(f.operations(), f.protocolOptions()), f.source.rootInfo.volume.local.Load(), f.processorOf)
	f.life = s.workers.Life()
	f.watcher = newWatcher(f)
	if f.watchFrom.IsZero() {
		f.watcher.begin()
	}
	f.relay.begin()
	s.close = sync.OnceValue(s.shutDown)
	started := make(chan struct{})
	defer close(started)
	s.followJudge(started)
	if err := s.workers.Start(f.watcher.settle); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// processorOf returns where a caller last ran, or -1.
func (f *filesystem) processorOf(thread uint32) int {
	if f.opts.Proc == nil {
		return host.Processes("/proc").Processor(thread)
	}
	return host.Processes(f.opts.Proc()).Processor(thread)
}

func (f *filesystem) protocolOptions() *fuse.MountOptions {
	opts := &fuse.MountOptions{
		Name:                 "denyfs",
		MaxWrite:             mounting.MaxTransfer,
		MaxBackground:        64,
		EnableLocks:          true,
		EnableSymlinkCaching: true,
		// With the kernel checking permissions, it must know of ACLs, or their mask would pass for group rights.
		EnableAcl: f.opts.AllowOther,
		ExtraCapabilities: fuse.CAP_ATOMIC_O_TRUNC | // the judge sees O_TRUNC at the open
			fuse.CAP_DONT_MASK | // the source applies the umask, or a default ACL in its place
			fuse.CAP_HANDLE_KILLPRIV_V2 | // spares a GETXATTR before every write
			fuse.CAP_DIRECT_IO_ALLOW_MMAP,
		Debug:  f.opts.Debug,
		Logger: log.New(io.Discard, "", 0),
		PanicHandler: func(cause any) fuse.Status {
			f.opts.Log.Errorf("refused an operation that crashed: %q", fmt.Sprint(cause))
			return fuse.EIO
		},
	}
	if f.opts.Debug {
		opts.Logger.SetOutput(debugWriter{f.opts.Log})
	}
	if f.self.Uid != 0 {
		opts.DisabledCapabilities = fuse.CAP_PASSTHROUGH
		f.passthrough.off.Store(true)
	} else if f.source.stacked {
		opts.MaxStackDepth = 2
	}
	return opts
}

type debugWriter struct{ log logrus.FieldLogger }

func (w debugWriter) Write(line []byte) (int, error) {
	w.log.Debug(string(line[:len(line)-1]))
	return len(line), nil
}

// Device is the mount's device number as the mount table has it, such as "0:52". It is empty after [Serve].
func (s *Server) Device() string { return s.number }

// Done is closed when the connection has ended, by Close or by an unmount from outside.
func (s *Server) Done() <-chan struct{} { return s.fs.life.Done() }

// DropCaches has everything that the kernel has cached judged again, and drops what no longer holds.
// When it returns, such attributes are gone, and such names and listings are about to be.
// Opens never depend on it: each one reaches the judge. It must not be called from inside [Judge.Judge].
func (s *Server) DropCaches() {
	select {
	case <-s.fs.watcher.rejudgeAll():
	case <-s.Done():
	}
}

// Close unmounts, busy or not, and ends the connection. It does not wait for an operation that hangs.
func (s *Server) Close() error { return s.close() }

func (s *Server) shutDown() error {
	var err error
	f := s.fs
	f.relay.stop()
	if f.life.Err() == nil {
		err = s.detach()
	}
	// A notice can wait in the kernel for a request's answer, so the workers outlive the notifier.
	f.notifier.stop()
	s.workers.Stop()
	if f.watcher.inotify >= 0 {
		host.Abandon(f.watcher.inotify) // A process that ends with watches waits for the kernel to free them.
	}
	go func() {
		s.workers.Wait()
		f.watcher.close()
		for _, h := range f.nodes.openHandles() {
			f.release(h)
		}
		f.source.close()
	}()
	return err
}
