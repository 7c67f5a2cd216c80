package fs

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// An AttachedJudge is told of the view that it rules for, and has the kernel's caches dropped when its rulings change.
// A *judge.Judge is one, and so is a type that embeds it. For any other [Judge], the caller calls [Server.DropCaches].
type AttachedJudge interface {
	Judge
	// Attach is called before anything is mounted. An error ends the attempt.
	Attach(tables.View) error
	OnChange(changed func())
}

// guessingJudge can say which names its latest change has most likely hidden. Its first call only starts the count.
type guessingJudge interface {
	NewlyHidden() func(name string) bool
}

// attach makes the source canonical, and checks that the view is one which the judge can guard.
func (o *Options) attach(point string) error {
	if o.Judge == nil || !filepath.IsAbs(o.Source) {
		return errors.New("a mount needs a judge and the absolute path of its source")
	}
	source, err := filepath.EvalSymlinks(o.Source)
	if err != nil {
		return fmt.Errorf("cannot open the source %q: %w", o.Source, err)
	}
	if point != "" && (host.Holds(source, point) || host.Holds(point, source)) {
		return fmt.Errorf("one of the source %q and the mount point %q holds the other: choose a mount point beside the source", source, point)
	}
	judge, attached := o.Judge.(AttachedJudge)
	if !attached && source != filepath.Clean(o.Source) {
		// There is no telling which spelling such a judge expects.
		return fmt.Errorf("the source %q is reached through a link: give it, and have the judge expect it, as %q", o.Source, source)
	}
	o.Source = source
	if o.Project == "" {
		o.Project = source
	}
	if o.Project, err = filepath.EvalSymlinks(o.Project); err != nil || !attached {
		return err
	}
	return judge.Attach(tables.View{Source: source, Mountpoint: point, ReadOnly: o.ReadOnly, Shared: o.AllowOther})
}

// followJudge drops the caches after each change of the judge's, once started is closed.
func (s *Server) followJudge(started <-chan struct{}) {
	if judge, attached := s.fs.opts.Judge.(AttachedJudge); attached {
		judge.OnChange(func() {
			<-started
			s.DropCaches()
		})
	}
}
