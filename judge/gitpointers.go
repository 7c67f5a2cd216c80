package judge

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/denyfs/denyfs/internal/git/gitfiles"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/internal/places"
	"github.com/denyfs/denyfs/tables"
)

// maxPointedAt bounds the repositories whose way is kept free of symlinks. A pointer to one more asks.
const maxPointedAt = 1024

const reasonDiverts = "a symlink here would lead a .git or commondir file to a git folder that no rule guards"

var (
	errUnguarded     = errors.New("it leads to a git folder that no rule guards")
	errDivertible    = errors.New("the way to the git folder that it names could be changed later, to one that no rule guards")
	errTooManyPoints = fmt.Errorf("such files already lead to %d other repositories", maxPointedAt)
)

// isPointer reports whether a part is a file that names a git folder, and is judged by which.
func isPointer(part tables.GitPart) bool { return part == tables.GitFile || part == tables.GitWorktree }

// checkPointer accepts the text of a .git or commondir file if the folder that it names is guarded, and will stay so.
func (t *trial) checkPointer(path string, row *tables.Row, text []byte) error {
	parse := gitfiles.ParseGitFile
	if row.Git == tables.GitWorktree {
		parse = gitfiles.ParseCommonDir
	}
	target, err := parse(text)
	if err != nil {
		return fmt.Errorf("the git folder that it names cannot be told: %w", err)
	}
	folder, _ := host.Split(path)
	r, err := t.judge.source.Follow(t.ctx, host.Route{At: host.Stop{Path: folder, InView: true}}, target)
	if err != nil {
		return fmt.Errorf("the git folder that it names cannot be found: %w", err)
	}
	gitDir := t.epoch.places.ByName(r.At.Path)
	switch {
	case t.guardOf(&gitDir) == nil, !t.judge.layout.Serves(gitDir.Path) && !t.judge.repos.PointsBack(t.ctx, gitDir.Path, path):
		return errUnguarded
	case row.Git == tables.GitWorktree && target == "../..":
		return nil
	case !isDirect(target), len(r.Stops) > 1:
		return errDivertible
	case filepath.IsAbs(target):
		return t.judge.pointedAt.add(gitDir.Path, row)
	}
	return nil
}

// isDirect reports whether a path ends inside a folder called .git, and never turns back.
// A relative one moves with its file, so it may only climb to that folder: those above a file cannot be links.
func isDirect(target string) bool {
	names := strings.Split(filepath.Clean(target), "/")
	for len(names) > 0 && names[0] == ".." {
		names = names[1:]
	}
	inside := slices.Index(names, ".git")
	return filepath.Clean(target) == strings.TrimSuffix(strings.TrimPrefix(target, "./"), "/") &&
		(inside == 0 || inside > 0 && filepath.IsAbs(target))
}

// pointedAt has the work trees whose git folders were named by an absolute path, each with the row that judged it.
type pointedAt struct {
	mu   sync.Mutex
	tops map[string]*tables.Row
}

func (p *pointedAt) add(gitDir string, row *tables.Row) error {
	top := gitDir[:max(0, strings.LastIndex(gitDir+"/", "/.git/"))]
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.tops) == maxPointedAt && p.tops[top] == nil {
		return errTooManyPoints
	}
	p.tops[top] = row
	return nil
}

// below returns those at or under a path.
func (p *pointedAt) below(path string) map[string]*tables.Row {
	p.mu.Lock()
	defer p.mu.Unlock()
	found := map[string]*tables.Row{}
	for top, row := range p.tops {
		if top != "" && host.Holds(path, top) {
			found[top] = row
		}
	}
	return found
}

// raiseDiversions asks if moving a folder would bring a symlink onto the way of a pointer.
func (t *trial) raiseDiversions(from, to string) {
	for top, row := range t.judge.pointedAt.below(to) {
		if st, err := t.judge.source.Lstat(from + top[len(to):]); st.IsSymlink() || err != nil && !host.Absent(err) {
			t.raise(rowAsk(to, tables.Write, row).because(reasonDiverts))
		}
	}
}

// guardOf returns the row that would guard the hooks of a git folder at p, if any.
func (t *trial) guardOf(p *places.Place) *tables.Row { return t.gitRowAt(p, "hooks", tables.GitHooks) }

func (t *trial) gitRowAt(folder *places.Place, name string, part tables.GitPart) *tables.Row {
	entry := t.epoch.places.Named(folder, name)
	for _, row := range entry.Match(tables.Write, false).Asks {
		if row.Git == part {
			return row
		}
	}
	return nil
}

// gitFolderLink returns the row to ask by if a symlink at p could stand for
// a git folder inside another, or for the folder that holds those.
func (t *trial) gitFolderLink(p *places.Place) *tables.Row {
	if !strings.Contains(strings.ToLower(p.Path), "/.git/") {
		return nil
	}
	row := t.guardOf(p)
	if row == nil {
		inner := t.epoch.places.Named(p, "name")
		return cmp.Or(t.guardOf(&inner), t.gitRowAt(p, "objects", tables.GitMark))
	}
	// git init tests for symlinks with one to a name beside it, which is as well guarded.
	if t.op.Op == tables.OpSymlink && t.op.Target != ".." && !strings.Contains(t.op.Target, "/") {
		folder, _ := host.Split(p.Path)
		if beside := t.epoch.places.ByName(host.Join(folder, t.op.Target)); t.op.Target != "." && t.guardOf(&beside) != nil {
			return nil
		}
	}
	return row
}
