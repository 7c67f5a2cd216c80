package host

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/tables"
)

// A Source is the folder that a view shows. It is looked at there, and never through the mount.
type Source struct {
	*Tree
	// Path and Mountpoint are canonical. Mountpoint is empty if the view is mounted in another namespace.
	Path, Mountpoint string
	// Slots is for the looks that may hang.
	Slots Slots
}

// A Stop is a link that a path crosses, or the place where it ends.
type Stop struct {
	// Path is on the host: a place in the view is spelled under the source.
	Path string
	// Stat is nil if nothing is there.
	Stat *tables.Stat
	// InView says that a program gets there through the view, and is judged there.
	InView bool
	// Closed says that it lies in a folder which denyfs's user may not search.
	Closed bool
}

// A Route follows a path as the kernel would for a program that uses the view. What does not exist yet is taken to be a folder.
type Route struct {
	// At is the folder to start from, and afterwards the last place that was looked at.
	At Stop
	// Hides, if set, names what the view refuses to look up. The route ends there.
	Hides func(Stop) bool
	// PastClosed has the route go on past a folder outside the view that may not be searched.
	PastClosed bool

	// Stops has the links that were crossed and, unless there was an error, the end.
	Stops []Stop
	// Left is set once the route has looked at anything outside the view.
	Left bool
}

// Follow is [Source.Trace] in bounded time. After an error, the route says how far it got.
func (s *Source) Follow(ctx context.Context, start Route, target string) (Route, error) {
	r, err := Bounded(ctx, s.Slots, func() (Route, error) { return s.Trace(start, target) })
	r.At.Path = cmp.Or(r.At.Path, target)
	return r, err
}

// Trace follows target. It hangs if a disk does.
func (s *Source) Trace(start Route, target string) (Route, error) {
	t := tracer{Route: start, source: s, folder: start.At.Path}
	if start.At.InView {
		t.view = "/"
		if s.Path != "/" {
			t.view = cmp.Or(s.Mountpoint, s.Path)
		}
		rest, _ := Below(s.Path, t.folder)
		t.folder = path.Join(t.view, rest)
	}
	t.begin(target)
	way, err := Walk(t.folder, target, t.step)
	if err == nil && !t.arrived { // The path, or its last link, is "/" or ".".
		t.enter(way.At)
		err = t.look()
	}
	if err == nil {
		t.Stops = append(t.Stops, t.At)
	}
	return t.Route, err
}

// A tracer walks by the paths that the program would use, and looks at those of the source.
type tracer struct {
	Route
	source *Source
	// view is the program's path to the top of the view, while the route is inside it.
	view string
	// folder is the program's path from which the next step is taken.
	folder string
	// arrived says that At is where the steps so far have led.
	arrived bool
}

func (t *tracer) begin(target string) {
	t.arrived = false
	if !path.IsAbs(target) {
		return
	}
	t.folder, t.view = "/", ""
	if t.source.Path == "/" {
		t.view = "/"
	}
}

func (t *tracer) step(w Way) (target string, err error) {
	from := t.folder
	t.enter(w.At)
	if up := Holds(w.At, from); up && len(w.Rest) > 0 {
		return "", nil
	}
	if (t.At.Path == "/proc/self" || t.At.Path == "/proc/thread-self") && len(w.Rest) == 2 && w.Rest[0] == "fd" {
		// That is a file which the caller has open already, as with /dev/stdout. Following it would find denyfs's own.
		t.At = Stop{Path: path.Join(t.At.Path, "fd", w.Rest[1])}
		return "", fs.SkipAll
	}
	if err := t.look(); err != nil {
		return "", err
	}
	if t.At.InView && t.Hides != nil && t.Hides(t.At) {
		return "", fs.SkipAll
	}
	if !t.At.Stat.IsSymlink() {
		return "", nil
	}
	t.Stops, t.folder = append(t.Stops, t.At), from
	target, err = t.source.Readlink(t.At.Path)
	t.begin(target)
	return target, err
}

// enter moves to a path of the program's.
func (t *tracer) enter(at string) {
	if t.view != "" && !Holds(t.view, at) {
		t.view = ""
	}
	if t.view == "" && at == t.source.Mountpoint {
		t.view = at
	}
	t.At, t.folder, t.arrived = Stop{Path: at}, at, true
	if t.view != "" {
		rest, _ := Below(t.view, at)
		t.At = Stop{Path: path.Join(t.source.Path, rest), InView: true}
	}
}

func (t *tracer) look() (err error) {
	t.Left = t.Left || !t.At.InView
	t.At.Stat, err = t.source.Lstat(t.At.Path)
	t.At.Closed = t.PastClosed && !t.At.InView && errors.Is(err, unix.EACCES)
	if t.At.Closed || Absent(err) {
		return nil
	}
	return err
}
