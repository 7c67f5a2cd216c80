package judge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/denyfs/denyfs/internal/git/repos"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/rulesrc"
	"github.com/denyfs/denyfs/tables"
)

var errClosed = errors.New("the judge has been closed")

// liveRules are rules that the judge keeps in step by itself: a *rulesrc.Rules, or a type that embeds one.
type liveRules interface {
	Root() string
	Guard(source, mountpoint string, rows ...tables.Row) error
	Follow() (release func())
	OnChange(func())
	FindWorktrees(context.Context) error
}

// FindGitPlaces is the [rulesrc.GitFinder] that goes with a Judge. It looks at the repository that holds root,
// and leaves out a file that git could not read either. It may hang if the disk does.
func FindGitPlaces(root, mountpoint string, env []string, global bool) []tables.GitPlace {
	return repos.Places(&host.Source{Path: root, Mountpoint: mountpoint}, env, global)
}

// settle makes the paths canonical, and checks that they fit each other and the rules.
func (o *Options) settle() (err error) {
	if o.Rules == nil || o.Source == "" {
		return errors.New("Options.Source and Options.Rules must be set")
	}
	o.Env = host.Env(o.Env).OrOwn()
	given := o.Source
	for _, path := range []*string{&o.Source, &o.Project, &o.Mountpoint} {
		if *path, err = host.Canonical(*path); err != nil {
			return err
		}
	}
	if o.Scope != nil && o.Source != given {
		return fmt.Errorf("Options.Scope is asked about canonical paths, so give the source as %q", o.Source)
	}
	if o.StateDir != "" {
		if o.StateDir, err = filepath.Abs(o.StateDir); err != nil {
			return err
		}
	}
	// A hook that is not there yet refuses every write until it is.
	if o.Hook != "" {
		if found, err := host.Env(o.Env).LookPath("", o.Hook); err == nil {
			o.Hook = found
		}
		if o.Hook, err = filepath.Abs(o.Hook); err != nil {
			return err
		}
	}
	return o.settleProject()
}

func (o *Options) settleProject() error {
	rules, live := o.Rules.(liveRules)
	if live && o.Project == "" && host.Holds(o.Source, rules.Root()) {
		o.Project = rules.Root()
	}
	o.Project = cmp.Or(o.Project, o.Source)
	if !host.Holds(o.Source, o.Project) {
		return fmt.Errorf("the project %q is not in the source %q", o.Project, o.Source)
	}
	if live && !host.Holds(rules.Root(), o.Project) {
		return fmt.Errorf("the rules are those of %q, which does not hold the project %q", rules.Root(), o.Project)
	}
	return nil
}

// followRules has the rules guard what the judge relies on, and stay up to date for as long as it lives.
func (j *Judge) followRules() error {
	o := &j.options
	rules, live := o.Rules.(liveRules)
	if !live {
		return nil
	}
	var own []tables.Row
	if o.StateDir != "" {
		own = append(own, rulesrc.OwnFolder(o.StateDir))
	}
	if o.Hook != "" {
		own = append(own, rulesrc.HookProgram(o.Hook))
	}
	if err := rules.Guard(o.Source, o.Mountpoint, own...); err != nil {
		return err
	}
	rules.OnChange(j.listeners.Tell)
	context.AfterFunc(j.life, rules.Follow())
	return nil
}

// Attach is called by a filesystem before it serves a view. It fails if the judge was made for another.
func (j *Judge) Attach(view tables.View) error {
	j.attaching.Lock()
	defer j.attaching.Unlock()
	o := &j.options
	switch {
	case j.life.Err() != nil:
		return errClosed
	case view.Source != o.Source:
		return fmt.Errorf("the judge was made for the source %q, not for %q", o.Source, view.Source)
	case o.ReadOnly && !view.ReadOnly:
		return errors.New("the judge was made for a read-only view: set ReadOnly for the mount too")
	case o.SoleUser && view.Shared:
		return errors.New("the judge was made for a sole user, and the mount would serve others")
	case view.Mountpoint == "" || view.Mountpoint == o.Mountpoint:
	case o.Mountpoint != "":
		return fmt.Errorf("the judge is for a mount at %q, not at %q: make one for each mount point", o.Mountpoint, view.Mountpoint)
	default:
		if rules, live := o.Rules.(liveRules); live {
			if err := rules.Guard(o.Source, view.Mountpoint); err != nil {
				return err
			}
		}
		o.Mountpoint, j.source.Mountpoint = view.Mountpoint, view.Mountpoint
	}
	go j.beginHistory()
	return nil
}
