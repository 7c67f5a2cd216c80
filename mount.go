package denyfs

import (
	"cmp"
	"context"
	"io"
	"math"

	"github.com/denyfs/denyfs/internal/control"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/judge"
)

// A View is a mount that this process serves.
type View struct {
	// LogFile is where the log goes if Config.Log is nil.
	LogFile string

	unmount context.CancelFunc
	ended   chan struct{}
	err     error
}

// Mount shows c.Project at c.Mountpoint, which it creates if need be, and returns once programs can use it.
// The view lasts until ctx ends, it is closed, or somebody unmounts it.
func Mount(ctx context.Context, c Config) (view *View, err error) {
	if err := c.settle(); err != nil {
		return nil, err
	}
	// There is nothing to undo yet, so ctx may end a look at a hung folder.
	at, err := host.Start(c.findPlaces).Wait(ctx, math.MaxInt64)
	if err != nil {
		return nil, err
	}
	s, err := c.openForMount(ctx, at)
	if err != nil {
		return nil, err
	}
	if err := s.mount(at); err != nil {
		s.close()
		return nil, err
	}
	ctx, unmount := context.WithCancel(ctx)
	s.serve(control.Status{Source: at.source, Mountpoint: at.mountpoint, Device: s.server.Device()}, unmount)
	s.logger.Infof("Showing %s at %s. Refusals also go to %s.", at.source, at.mountpoint, s.auditPath)
	view = &View{LogFile: s.logPath(), unmount: unmount, ended: make(chan struct{})}
	go view.await(ctx, s, at)
	return view, nil
}

// Wait returns once the view has ended and its audit file is complete. The error is in the log too.
func (v *View) Wait() error {
	<-v.ended
	return v.err
}

// Close unmounts the view, busy or not, and waits.
func (v *View) Close() error {
	v.unmount()
	return v.Wait()
}

func (v *View) await(ctx context.Context, s *serving, at places) {
	defer close(v.ended)
	defer s.close()
	defer v.unmount()
	select {
	case <-ctx.Done():
	case <-s.server.Done():
	}
	if v.err = s.server.Close(); v.err != nil {
		s.logger.Error(v.err)
		return
	}
	s.logger.Infof("Unmounted %s.", at.mountpoint)
}

// openForMount reads the rules, unless the mount would cover denyfs's own files.
func (c *Config) openForMount(ctx context.Context, at places) (*serving, error) {
	sources, err := c.ruleSources(at.given)
	if err != nil {
		return nil, err
	}
	if err := at.keepOutside(sources.StateDir, sources.RuntimeDir, c.Audit, c.Hook); err != nil {
		return nil, err
	}
	sources.Mountpoint = at.mountpoint
	return c.openServing(ctx, sources, cmp.Or(c.Log, c.Messages))
}

func (s *serving) mount(at places) error {
	for _, source := range s.rules.Health() {
		if err := at.keepOutside(source.Name); err != nil {
			return err
		}
	}
	options, err := s.fsOptions(judge.Options{Source: at.source, Mountpoint: at.mountpoint, SoleUser: !s.config.AllowOther})
	if err != nil {
		return err
	}
	options.AllowOther, options.NoExec = s.config.AllowOther, s.config.NoExec
	// The log that takes over from Messages is opened first: nothing may fail once programs are using the mount.
	var laterLog io.Writer
	if s.config.Log == nil && s.config.Messages != nil {
		if laterLog, err = s.openLog(); err != nil {
			return err
		}
	}
	if s.server, err = at.mount(options, s.runtimeDir); err != nil {
		return err
	}
	if laterLog != nil {
		s.logTo(laterLog)
	}
	return nil
}
