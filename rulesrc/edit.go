package rulesrc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/google/renameio/v2"
	"github.com/tailscale/hujson"

	"github.com/denyfs/denyfs/internal/dirs"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// Editor changes the rows of one rule file, and keeps its comments and layout.
// Each change is atomic, and editors in other processes wait their turn.
type Editor struct {
	path   string
	format ruleFile
	// project is the root whose block under "projects" is edited, in place of "permissions".
	project string
}

// Change is a rule to add or remove. A bare pattern means Read(pattern).
type Change struct {
	Effect tables.Effect
	Rule   string
}

// UserEditor returns an Editor of the user's own rule file, in an environment. A nil one means this process's.
func UserEditor(env []string) (*Editor, error) {
	path := machineOf(host.Env(env).OrOwn(), "").userFile()
	if path == "" {
		return nil, errors.New("there is no home to keep a rule file in: set HOME or XDG_CONFIG_HOME")
	}
	return &Editor{path: path}, nil
}

// ProjectEditor returns an Editor of the rows that the user's own rule file has for one project, given by its canonical root.
func ProjectEditor(env []string, root string) (*Editor, error) {
	if !filepath.IsAbs(root) || undecoded(root) {
		return nil, fmt.Errorf("a rule file can name a project only by an absolute path in UTF-8, and not as %.80q: use the project's .denyfs.json", root)
	}
	e, err := UserEditor(env)
	if err != nil {
		return nil, err
	}
	e.project = root
	return e, nil
}

// SessionEditor returns an Editor of a session's rows.
func SessionEditor(stateDir, session string) (*Editor, error) {
	if err := checkSession(session); err != nil {
		return nil, err
	}
	return &Editor{path: sessionPath(stateDir, session), format: ruleFile{versioned: true}}, nil
}

// Path returns where the file is, or will be.
func (e *Editor) Path() string { return e.path }

// Add adds rules, creating the file if need be, and returns those that were not already there, as written.
func (e *Editor) Add(changes ...Change) ([]Change, error) {
	var added []Change
	err := e.rewrite(func(d *draft) error {
		for _, c := range changes {
			row, err := c.row()
			if err != nil {
				return err
			}
			if d.add(c.Effect, row.Rule) {
				added = append(added, Change{c.Effect, row.Rule})
			}
		}
		return nil
	})
	return added, err
}

// Remove removes rules and returns them as they were written. If one is not there, it removes none.
func (e *Editor) Remove(changes ...Change) ([]Change, error) {
	var removed []Change
	err := e.rewrite(func(d *draft) error {
		for _, c := range changes {
			// A rule that cannot be parsed can still be removed, which is one way to mend a file.
			if row, err := c.row(); err == nil {
				c.Rule = row.Rule
			}
			if !slices.Contains(removed, c) && !d.remove(c.Effect, c.Rule) {
				return fmt.Errorf("%s has no %s row %.80q: `denyfs rules` shows each row's spelling and source", e.path, c.Effect, c.Rule)
			}
			removed = append(removed, c)
		}
		return nil
	})
	return removed, err
}

// row parses the rule as a flag, and spells it as a file needs.
func (c Change) row() (tables.Row, error) {
	asFlag, err := tables.Parse(c.Effect, c.Rule, tables.Origin{Flag: true})
	if err != nil {
		return tables.Row{}, err
	}
	if undecoded(c.Rule) {
		return tables.Row{}, fmt.Errorf("rule %.80q: a rule file holds only UTF-8: use a wildcard for the other bytes", c.Rule)
	}
	if inFile, err := tables.Parse(c.Effect, c.Rule, tables.Origin{}); err == nil && inFile == asFlag {
		return inFile, nil
	}
	return tables.Parse(c.Effect, "Read("+strings.TrimSpace(c.Rule)+")", tables.Origin{})
}

// rewrite saves what change makes of the file, unless that is the same or would be unreadable.
func (e *Editor) rewrite(change func(*draft) error) error {
	path, lock, err := e.lock()
	if err != nil {
		return err
	}
	defer lock.Close()
	d, err := e.load(path)
	if err != nil {
		return err
	}
	before := d.top.Pack()
	if err := change(d); err != nil {
		return err
	}
	after := d.top.Pack()
	if _, err := e.format.parse(e.path, after); err != nil {
		return fmt.Errorf("%w\nnothing was changed", err)
	}
	if bytes.Equal(before, after) {
		return nil
	}
	return renameio.WriteFile(path, after, 0o600, renameio.WithTempDir(filepath.Dir(path)))
}

// lock returns the file that the path leads to, so that a link into a dotfiles folder stays one.
// It locks that file's folder, as each change replaces the file itself.
func (e *Editor) lock() (path string, folder *os.File, err error) {
	if err := os.MkdirAll(filepath.Dir(e.path), 0o700); err != nil {
		return "", nil, err
	}
	path = e.path
	if _, err := os.Readlink(path); err == nil {
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return "", nil, fmt.Errorf("%s is a link that leads to no file: %w: create that file, or remove the link", e.path, err)
		}
	}
	folder, err = dirs.Flock(filepath.Dir(path), syscall.LOCK_EX)
	return path, folder, err
}

func (e *Editor) load(path string) (*draft, error) {
	document, err := (&fileStore{path: path}).Read(context.Background())
	if err != nil && !errors.Is(err, errNoFile) {
		return nil, fmt.Errorf("%s: %w", e.path, err)
	}
	d, err := newDraft(e.path, document.Text)
	if err != nil {
		return nil, err
	}
	d.project = e.project
	if e.format.versioned {
		d.addMember(d.top, 0, "version", hujson.Literal(sessionVersion))
	}
	return d, nil
}
