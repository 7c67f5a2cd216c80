package denyfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/denyfs/denyfs/internal/console"
	"github.com/denyfs/denyfs/internal/git/repos"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/judge"
	"github.com/denyfs/denyfs/rulesrc"
)

// OpenRules reads the rules that [Run] would enforce, and changes nothing on the disk.
func OpenRules(ctx context.Context, c Config) (*rulesrc.Rules, error) { return c.openRules(ctx) }

// NewChecker returns a judge whose Check is denyfs check. It parks no ask and uses up no approval. Close it after use.
func NewChecker(ctx context.Context, c Config) (*judge.Judge, error) {
	rules, err := c.openRules(ctx)
	if err != nil {
		return nil, err
	}
	return c.newJudge(judge.Options{Source: rules.Root(), CheckOnly: true}, rules)
}

// ProjectRoot returns the canonical root of the project that [Run] would work in. It reads no rule file.
func ProjectRoot(c Config) (string, error) {
	root, _, err := c.findProject()
	return root, err
}

func (c *Config) openRules(ctx context.Context) (*rulesrc.Rules, error) {
	_, sources, err := c.findSavedProject(ctx, &Command{})
	if err != nil {
		return nil, err
	}
	sources.Notify = func(n rulesrc.Notice) { console.Warn(c.Messages, n.Sentence) }
	return rulesrc.Open(ctx, sources)
}

// findProject settles c for any use but a mount, and returns the canonical project root with its rule sources.
func (c *Config) findProject() (root string, sources rulesrc.Config, err error) {
	if c.Mountpoint != "" || c.AllowOther || c.NoExec {
		return "", sources, errors.New("only Mount can apply Mountpoint, AllowOther and NoExec: leave them unset")
	}
	if err := c.settle(); err != nil {
		return "", sources, err
	}
	given, absErr := filepath.Abs(host.From(c.Dir, cmp.Or(c.Project, ".")))
	root, err = filepath.EvalSymlinks(given)
	if err = cmp.Or(absErr, err); err != nil {
		return "", sources, fmt.Errorf("the project root cannot be used: %w: name a folder with --workspace", err)
	}
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return "", sources, fmt.Errorf("the project root %s is not a folder: name one with --workspace", root)
	}
	if c.Project == "" {
		root = cmp.Or(repos.NearestTop(root), root)
	}
	sources, err = c.ruleSources(asSpelled(given, root))
	return root, sources, err
}

// asSpelled returns the part of given that leads to the canonical root. The folders above that spelling can hold rule files too.
func asSpelled(given, root string) string {
	for path := given; path != "/"; path = filepath.Dir(path) {
		if canonical, _ := filepath.EvalSymlinks(path); canonical == root {
			return path
		}
	}
	return root
}
