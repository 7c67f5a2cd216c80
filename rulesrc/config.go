package rulesrc

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/sirupsen/logrus"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// Config says where the rules of one project come from. Only Root is required.
type Config struct {
	// Root is the project root, in any spelling.
	Root string
	// Mountpoint, if set, is where this process shows Root, in any spelling. A mount sets it. See [homeview.Config].
	Mountpoint string
	// Env names the home and the user's own files, as os.Environ does. Nil means this process's.
	Env []string
	// Dir is where relative paths start, here and in Env. The default is the working directory.
	Dir string

	// Deny, Ask, Allow and Mask are rules as a flag takes them: a bare pattern means Read(pattern).
	Deny, Ask, Allow, Mask []string
	// NoBuiltin names the built-in groups to turn off, or "all".
	NoBuiltin []string
	// Fixed are further rows that never change, such as those of [tables.Literal].
	Fixed []tables.Row
	// GitPlaces, if set, has the git group also guard what git's own configuration names.
	GitPlaces GitFinder

	// RuleFiles, IgnoreFiles and Stores must all be readable at the start.
	RuleFiles, IgnoreFiles []string
	Stores                 []Store
	// NoDiscover leaves out every source that this Config does not name.
	NoDiscover bool
	// Session names the session whose rows apply. The default is derived from Root.
	Session string

	// ConfigDirs are further places for the rows under ~/.sema.
	ConfigDirs []string
	// StateDir holds the sessions, and without it there are no session rows. It and RuntimeDir are read-denied.
	StateDir, RuntimeDir string
	// KeepWorktrees records in StateDir each worktree that is found inside the project,
	// so that its rows hold later too, whatever a command has done to git's list of them.
	KeepWorktrees bool

	// Notify, if set, gets the first notice of each name. It must not block.
	Notify func(Notice)
	// Log, if set, gets every notice and change at debug level.
	Log logrus.FieldLogger
}

// fixed returns what never changes: the built-in rows, the flags, and denyfs's own folders.
func (c *Config) fixed() (content, error) {
	builtin, err := tables.Builtin(c.NoBuiltin)
	if err != nil {
		return content{}, fmt.Errorf("--no-builtin: %w", err)
	}
	var fixed content
	fixed.addFixed(builtin...)
	for effect, rules := range [...][]string{tables.Deny: c.Deny, tables.Ask: c.Ask, tables.Allow: c.Allow, tables.Mask: c.Mask} {
		for _, rule := range rules {
			if err := fixed.addFlag(tables.Effect(effect), rule); err != nil {
				return content{}, err
			}
		}
	}
	fixed.addFixed(c.Fixed...)
	for _, folder := range distinct(c.StateDir, c.RuntimeDir) {
		absolute, err := filepath.Abs(host.From(c.Dir, folder))
		if err != nil {
			return content{}, err
		}
		fixed.addFixed(OwnFolder(absolute))
	}
	return fixed, nil
}

// OwnFolder returns the row that guards a state or runtime folder.
func OwnFolder(absPath string) tables.Row {
	return tables.Literal(tables.Deny, tables.Read, absPath, alwaysOn, "denyfs keeps its sessions, asks and sockets there")
}

// HookProgram returns the row that guards a hook.
func HookProgram(absPath string) tables.Row {
	return tables.Literal(tables.Deny, tables.Write, absPath, alwaysOn, "it is the hook program")
}

// GuardsRules reports whether a row is one of those that keep the rule files and the hook from being changed.
func GuardsRules(row *tables.Row) bool { return row.Source == alwaysOn && row.Face == tables.Write }

func (c *content) addFlag(effect tables.Effect, rule string) error {
	flag := "--" + effect.String()
	from := tables.Origin{Source: flag, File: flag, Flag: true}
	row, err := tables.Parse(effect, rule, from)
	switch {
	case errors.Is(err, tables.ErrOtherTool):
		c.leaveOut(effect, rule, flag, otherTool)
	case err != nil:
		return fmt.Errorf("%s: %w", flag, err)
	default:
		c.add(row, from)
	}
	return nil
}

// project is a project root in its two spellings.
type project struct {
	given, canonical string
	checkout         checkout
}

func findProject(root string) (project, error) {
	if root == "" {
		return project{}, errors.New("no project root was given: set Config.Root")
	}
	given, absErr := filepath.Abs(root)
	canonical, err := filepath.EvalSymlinks(given)
	if err = cmp.Or(absErr, err); err != nil {
		return project{}, fmt.Errorf("the project root cannot be used: %w", err)
	}
	return project{given, canonical, findCheckout(canonical)}, nil
}
