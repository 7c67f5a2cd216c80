package judge

import (
	"context"
	"errors"
	"path"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/tables"
)

// maxLinks is the kernel's limit on the links in one path.
const maxLinks = 40

// A stop is a link that a path crosses, or the place where it ends.
type stop struct {
	// path is on the host: a place in the view is spelled under the source.
	path string
	// stat is nil if nothing is there.
	stat *tables.Stat
	// inView says that a program gets there through the view, and is judged there.
	inView bool
	// closed says that it lies in a folder which denyfs's user may not search.
	closed bool
}

// A route follows a path as the kernel would for a program that uses the
// view, while looking only at the source and never at the mount.
type route struct {
	source, mountpoint string
	// hides, if set, names what the view refuses to look up. The route ends there.
	hides func(stop) bool
	// byName has the route go on past a folder outside the view that may not be searched.
	byName bool

	at    stop
	stops []stop
	// left is set once the route has looked at anything outside the view.
	left bool
}

// follow walks target from a folder, in bounded time. After an error, the route says how far it got.
func (j *Judge) follow(ctx context.Context, from stop, target string) (route, error) {
	return j.take(ctx, route{at: from}, target)
}

// take is follow for a route with settings of its own.
func (j *Judge) take(ctx context.Context, start route, target string) (route, error) {
	start.source, start.mountpoint = j.options.Source, j.options.Mountpoint
	r, err := bounded(ctx, j.looks, func() (route, error) {
		err := start.walk(target)
		return start, err
	})
	if r.at.path == "" {
		r.at.path = target
	}
	return r, err
}

// walk ends with r.at as the last of r.stops.
// What does not exist yet is taken to be a folder.
func (r *route) walk(target string) error {
	todo := r.begin(target, nil)
	for len(todo) > 0 {
		name, folder := todo[0], r.at
		todo = todo[1:]
		r.step(name)
		if len(todo) > 0 && (name == "." || name == "..") {
			continue
		}
		if (r.at.path == "/proc/self" || r.at.path == "/proc/thread-self") && len(todo) == 2 && todo[0] == "fd" {
			// That is a file which the caller has open already, as with /dev/stdout. Following it would find denyfs's own.
			r.at = stop{path: path.Join(r.at.path, "fd", todo[1])}
			break
		}
		if err := r.look(); err != nil {
			return err
		}
		if r.at.inView && r.hides != nil && r.hides(r.at) {
			break
		}
		if !r.at.stat.IsSymlink() {
			continue
		}
		if r.stops = append(r.stops, r.at); len(r.stops) > maxLinks {
			return unix.ELOOP
		}
		text, err := readlink(r.at.path)
		if err != nil {
			return err
		}
		r.at = folder
		todo = r.begin(text, todo)
	}
	r.stops = append(r.stops, r.at)
	return nil
}

// begin puts the names of target before those that are still to do.
func (r *route) begin(target string, todo []string) []string {
	if strings.HasPrefix(target, "/") {
		r.at = stop{path: "/", inView: r.source == "/"}
	}
	names := strings.FieldsFunc(target, func(c rune) bool { return c == '/' })
	if len(names) == 0 {
		names = []string{"."}
	}
	return append(names, todo...)
}

func (r *route) step(name string) {
	switch {
	case name == ".":
	case name != "..":
		r.at.path = join(r.at.path, name)
		if !r.at.inView && r.at.path == r.mountpoint {
			r.at = stop{path: r.source, inView: true}
		}
	case r.at.inView && r.at.path == r.source && r.source != "/":
		if r.mountpoint != "" {
			r.at.path = r.mountpoint
		}
		r.at.inView = false
		fallthrough
	default:
		r.at.path, _ = split(r.at.path)
	}
}

func (r *route) look() (err error) {
	r.left = r.left || !r.at.inView
	r.at.stat, err = lstat(r.at.path)
	r.at.closed = r.byName && !r.at.inView && errors.Is(err, unix.EACCES)
	if r.at.closed || absent(err) {
		return nil
	}
	return err
}
