// Package replay makes the system calls by which the kernel tells a view's file watchers of the host's changes.
//
// The kernel raises an inotify event only for a call that is made through the mount. So one thread, the replayer,
// repeats each change there, and the daemon, which knows that thread by its id, answers without touching the source.
// The thread is never the daemon's own: a process that dies with a request to itself outstanding cannot end.
//
// Anywhere else, or from any other thread, these calls would remove real files. They are methods of a type
// that can be had only by showing a [Proof], in view.go.
package replay

import (
	"encoding/gob"
	"io"
	"runtime"

	"golang.org/x/sys/unix"
)

// A Call is a system call, named here for the event that it raises.
type Call uint8

// The calls. Look, Warm and List raise no change, and Rest lets go of the mount, so that it can be unmounted.
const (
	Rest Call = iota
	Look
	Warm
	List
	Create
	CreateFolder
	Delete
	DeleteFolder
	Move
	Modify
	Attrib
	CloseWrite
)

// An Order is one call. Its paths start from the root of the connection.
type Order struct {
	Call     Call
	Path, To string
	Folders  []string // for List
}

// Proof describes a folder at the root of the connection, which the daemon shows to the replayer alone.
// To find it proves both that the filesystem is the daemon's, and that the daemon knows the thread.
type Proof struct {
	Name  string
	Inode uint64
}

// greeting is the daemon's first message.
type greeting struct {
	Proof    Proof
	ReadOnly bool // the mount is, and the replayer is root
}

// Threads has the ids that the kernel puts in the requests of the replayer, and of the threads that carry out List for it.
type Threads struct {
	Replayer uint32
	Listers  []uint32
}

// Serve is the replayer. It carries out the daemon's orders until the socket closes. openRoot gives a new descriptor
// of the connection's root. Once it has had an order it keeps its thread, whose id no program may be given after it.
func Serve(socket io.ReadWriter, openRoot func() (int, error)) {
	orders, answers := gob.NewDecoder(socket), gob.NewEncoder(socket)
	v := &visitor{openRoot: openRoot}
	if orders.Decode(&v.greeting) != nil {
		return
	}
	runtime.LockOSThread()
	defer v.leave()
	v.listers = startListers()
	defer close(v.listers.work)
	for err := answers.Encode(Threads{uint32(unix.Gettid()), v.listers.threads}); err == nil; {
		var next Order
		if orders.Decode(&next) != nil {
			return
		}
		err = answers.Encode(v.obey(next) == nil)
	}
}

// visitor stays in the view from an order to the next Rest.
type visitor struct {
	greeting
	openRoot func() (int, error)
	view     *view
	listers  *listers
}

func (v *visitor) obey(order Order) error {
	if order.Call == Rest {
		v.leave()
		return nil
	}
	if v.view == nil {
		root, err := v.openRoot()
		if err != nil {
			return err
		}
		if v.view, err = enter(root, v.Proof); err != nil {
			return err
		}
		if v.ReadOnly {
			if err := v.view.unlock(); err != nil {
				return err
			}
		}
	}
	if order.Call == List {
		v.listers.list(v.view, order.Folders)
		return nil
	}
	return v.view.call(order)
}

func (v *visitor) leave() {
	if v.view != nil {
		unix.Close(v.view.root)
		v.view = nil
	}
}
