package plan

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/denyfs/denyfs/internal/escape"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/internal/sandbox/confine"
	"github.com/denyfs/denyfs/internal/scratch"
)

// tmpFolder is the private folder that outlives the sandbox.
const tmpFolder = "/tmp"

// TakeTmp gives the plan the project's /tmp, which Spec needs. Call it after OpenHome, and release once the sandbox is closed.
// tell is given what the person should know, with names escaped.
func (p *Plan) TakeTmp(tell func(sentence string)) (release func(), err error) {
	at := slices.IndexFunc(p.mounts, func(m confine.Mount) bool { return m.Kind == confine.MountKept && m.Path == tmpFolder })
	if at < 0 {
		return func() {}, nil // The host's is shown.
	}
	const failed = "cannot prepare the project's /tmp: %w; make room in the state folder, or set XDG_STATE_HOME"
	folder, err := scratch.Take(p.folder)
	if err != nil {
		return nil, fmt.Errorf(failed, err)
	}
	release = func() {
		if stranded := folder.Release(time.Now()); stranded {
			tell(fmt.Sprintf("Another run had the project's /tmp. What this one left in its own is kept for ten days in `%s`.", escape.Text(folder.Path)))
		}
	}
	moves, err := folder.MakeWay(p.pointsInTmp())
	for _, move := range moves {
		tell(fmt.Sprintf("`/tmp/%s` was in the way of a mount, and is now `/tmp/%s`.", escape.Text(move.From), escape.Text(move.To)))
	}
	if err != nil {
		release()
		return nil, fmt.Errorf(failed, err)
	}
	p.mounts[at].From = folder.Path
	return release, nil
}

// pointsInTmp returns what init will put in /tmp itself, and not in a mount that lies there.
func (p *Plan) pointsInTmp() (points []scratch.Point) {
	for _, m := range p.mounts {
		if host.Holds(tmpFolder, filepath.Dir(m.Path)) && !p.isMounted(filepath.Dir(m.Path)) {
			isDir := m.Kind == confine.MountFolder || m.Kind != confine.MountLink && p.isFolder(m.Path)
			points = append(points, scratch.Point{Path: strings.TrimPrefix(m.Path, tmpFolder+"/"), IsDir: isDir})
		}
	}
	return points
}
