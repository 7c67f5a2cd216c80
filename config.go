package denyfs

import (
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/denyfs/denyfs/internal/dirs"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/judge"
	"github.com/denyfs/denyfs/rulesrc"
	"github.com/denyfs/denyfs/tables"
)

// Config describes a view. A field with no comment is the flag of that name, and errors call it by the flag.
// But for [Mount], the "run" objects of the user's rule file complete it: a field's tag has its key there.
type Config struct {
	// Project is the project root: SRC, or --workspace. [Mount] needs it.
	// Otherwise the default is the git work tree that holds Dir, else Dir.
	Project string `run:"workspace,path"`
	// Dir is where relative paths and a command start. Env names the home and denyfs's own folders,
	// and is given to the command and the hook. The defaults are this process's.
	Dir string
	Env []string

	Deny        []string `run:"deny"`
	Ask         []string `run:"ask"`
	Allow       []string `run:"allow"`
	Mask        []string `run:"mask"`
	NoBuiltin   []string `run:"noBuiltin"`
	RuleFiles   []string `run:"rules,path"`
	IgnoreFiles []string `run:"ignoreFile,path"`
	ConfigDirs  []string `run:"configDir,path"`
	Session     string   `run:"session"`
	Audit       string   `run:"audit,path"`
	Hook        string   `run:"hook,program"`
	NoDiscover  bool     `run:"noDiscover"`
	ReadOnly    bool     `run:"readOnly"`
	Sandbox     bool     `run:"sandbox"`

	// Unsaved has the keys of switches that stay off though the user's rule file saves them as on, such as "noNetwork".
	Unsaved []string

	// Mountpoint is MNT. It, AllowOther and NoExec are for [Mount] alone.
	Mountpoint         string
	AllowOther, NoExec bool

	// Log gets a line for each refusal and notice, and with Debug for each request. The default is denyfs.log in the state folder.
	Log   io.Writer
	Debug bool `run:"debug"`
	// Messages, if set, gets what a person should see at once: the notices and summary of a run or a check.
	// For a mount with no Log, it gets the log until the view is there.
	Messages io.Writer
}

// settle fixes the environment and the paths, so that the caller may go on to change its own.
func (c *Config) settle() (err error) {
	if slices.Contains(slices.Concat(c.RuleFiles, c.IgnoreFiles, c.ConfigDirs), "") {
		return errors.New("--rules, --ignore-file or --config-dir was given an empty path: name one, or drop the flag")
	}
	env := slices.Clone(host.Env(c.Env).OrOwn())
	if c.Dir != "" {
		if c.Dir, err = filepath.Abs(c.Dir); err != nil {
			return fmt.Errorf("the working directory cannot be used: %w", err)
		}
		env = append(env, "PWD="+c.Dir)
	}
	// This keeps the last variable of a name. Otherwise the rules could go by one and the command by another.
	c.Env = (&exec.Cmd{Env: env}).Environ()
	if c.Hook != "" {
		if c.Hook, err = host.Env(c.Env).LookPath(c.Dir, c.Hook); err != nil {
			return fmt.Errorf("--hook: %w; give the path of one executable file, with no arguments", err)
		}
	}
	if c.Audit != "" {
		if c.Audit, err = filepath.Abs(host.From(c.Dir, c.Audit)); err != nil {
			return fmt.Errorf("--audit: %w", err)
		}
	}
	return nil
}

// ruleSources returns where the rules of the project at root come from. It creates no folder.
func (c *Config) ruleSources(root string) (sources rulesrc.Config, err error) {
	sources = rulesrc.Config{
		Root: root, Dir: c.Dir, Env: c.Env, Deny: c.Deny, Ask: c.Ask, Allow: c.Allow, Mask: c.Mask, NoBuiltin: c.NoBuiltin,
		RuleFiles: c.RuleFiles, IgnoreFiles: c.IgnoreFiles, NoDiscover: c.NoDiscover, Session: c.Session,
		ConfigDirs: c.ConfigDirs, GitPlaces: judge.FindGitPlaces,
	}
	if c.Hook != "" {
		sources.Fixed = append(sources.Fixed, rulesrc.HookProgram(c.Hook))
	}
	if c.Audit != "" {
		sources.Fixed = append(sources.Fixed, tables.Literal(tables.Deny, tables.Read, c.Audit, "always on", "it is the audit file"))
	}
	if sources.StateDir, err = dirs.StatePath(c.Env); err != nil {
		return sources, err
	}
	sources.RuntimeDir, err = dirs.RuntimePath(c.Env)
	return sources, err
}

// newJudge completes options, which describe a view, with what c asks for.
func (c *Config) newJudge(options judge.Options, rules *rulesrc.Rules) (_ *judge.Judge, err error) {
	options.Rules, options.Session, options.Env = rules, rules.Session(), c.Env
	options.ReadOnly, options.Sandbox, options.Hook = c.ReadOnly, c.Sandbox, c.Hook
	if options.StateDir, err = dirs.StatePath(c.Env); err != nil {
		return nil, err
	}
	return judge.New(options)
}
