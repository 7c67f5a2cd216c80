package judge

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/denyfs/denyfs/internal/gitfiles"
	"github.com/denyfs/denyfs/tables"
)

// harmless lists, for each part of a git folder, the operations that cannot make git run a program.
// A hook's mode is what turns it on, so only a hook asks about attributes.
var harmless = map[tables.GitPart][]tables.Op{
	tables.GitHooks:     {tables.OpUnlink, tables.OpRmdir, tables.OpMkdir, tables.OpSetattr, tables.OpSetxattr},
	tables.GitHook:      {tables.OpUnlink, tables.OpRmdir, tables.OpMkdir},
	tables.GitConfig:    {tables.OpUnlink, tables.OpSetattr, tables.OpSetxattr},
	tables.GitCommondir: {tables.OpUnlink, tables.OpSetattr, tables.OpSetxattr},
	tables.GitWorktree:  {tables.OpUnlink, tables.OpSetattr, tables.OpSetxattr},
	tables.GitMark:      {tables.OpUnlink, tables.OpRmdir},
	tables.GitFile:      {tables.OpUnlink, tables.OpSetattr, tables.OpSetxattr},
}

var (
	errUnsettled = errors.New("the new file is still open for writing or has a second link, so it could change once judged")
	errUnguarded = errors.New("it leads to a git folder that no rule guards")
)

// isPointer reports whether a part is a file that names a git folder, and is judged by which.
func isPointer(part tables.GitPart) bool { return part == tables.GitFile || part == tables.GitWorktree }

// raiseGit narrows a row of the git group by operation and content.
func (t *trial) raiseGit(at *subject, a ask) {
	op, part := t.op.Op, a.row.Git
	renamedIn := op == tables.OpRename && t.receives(at)
	var err error
	switch {
	case slices.Contains(harmless[part], op):
	case op == tables.OpRename && at.isDir && part != tables.GitMark: // What it holds is compared entry by entry.
	case isPointer(part) && (op == tables.OpCreate || op == tables.OpOpen):
		t.screen = true
	case isPointer(part) && op == tables.OpTruncate && t.op.Size == 0:
	case isPointer(part) && renamedIn:
		err = t.renamedPointer(at, part)
	case part == tables.GitConfig:
		t.raiseConfig(at, a)
	default:
		t.raise(a)
	}
	if err != nil {
		t.raise(a.because(err.Error()))
	}
}

// settledContent reads a file that is being renamed, provided that nothing can change it afterwards.
func settledContent(s *tables.Subject, limit int64) ([]byte, error) {
	if !s.Stat.IsRegular() {
		return nil, errNotRegular
	}
	if s.Stat.Nlink > 1 || s.File.Writing() {
		return nil, errUnsettled
	}
	data, err := content(s.File, s.Stat, limit)
	if err != nil {
		return nil, fmt.Errorf("the new file cannot be read: %w", err)
	}
	return data, nil
}

func (t *trial) renamedPointer(at *subject, part tables.GitPart) error {
	text, err := settledContent(t.incoming(at), gitfiles.MaxPointerSize)
	if err != nil {
		return err
	}
	return t.checkPointer(at.path, part, text)
}

// screenWrite judges a write through a handle, which keeps its verdict in all but this.
func (t *trial) screenWrite(at *subject) {
	for _, row := range at.match(tables.Write, false).Asks {
		switch a := rowAsk(at.path, tables.Write, row); {
		case t.op.Size == 0:
		case row.Git == tables.GitConfig:
			t.screenConfig(at, a)
		case isPointer(row.Git):
			if err := t.checkPointer(at.path, row.Git, t.op.Content); err != nil {
				t.raise(a.because(err.Error()))
			}
		}
	}
}

// checkPointer accepts the text of a .git or commondir file if the folder that it names is guarded.
func (t *trial) checkPointer(path string, part tables.GitPart, text []byte) error {
	parse := gitfiles.ParseGitFile
	if part == tables.GitWorktree {
		parse = gitfiles.ParseCommonDir
	}
	target, err := parse(text)
	if err != nil {
		return fmt.Errorf("the git folder that it names cannot be told: %w", err)
	}
	if !staysGuarded(target) && (part != tables.GitWorktree || target != "../..") {
		return errUnguarded
	}
	folder, _ := split(path)
	r, err := t.judge.follow(t.ctx, stop{path: folder, inView: true}, target, nil)
	if err != nil {
		return fmt.Errorf("the git folder that it names cannot be found: %w", err)
	}
	gitDir := t.epoch.byName(r.at.path)
	if t.guardOf(&gitDir) == nil || !t.judge.serves(gitDir.path) && !t.judge.pointsBack(t.ctx, gitDir.path, path) {
		return errUnguarded
	}
	return nil
}

// staysGuarded reports whether a path ends inside a folder called .git, wherever
// it starts and whichever of its names becomes a link later.
func staysGuarded(target string) bool {
	names := strings.Split(target, "/")
	inside := slices.Index(names, ".git")
	return inside >= 0 && !slices.Contains(names[inside:], "..")
}

// guardOf returns the row that would guard the hooks of a git folder at p, if any.
func (t *trial) guardOf(p *place) *tables.Row {
	hooks := t.epoch.named(p, "hooks")
	for _, row := range hooks.match(tables.Write, false).Asks {
		if row.Git == tables.GitHooks {
			return row
		}
	}
	return nil
}

// gitFolderLink returns the row to ask by if a symlink at p could stand for
// a git folder inside another, or for the folder that holds those.
func (t *trial) gitFolderLink(p *place) *tables.Row {
	if !strings.Contains(strings.ToLower(p.path), "/.git/") {
		return nil
	}
	row := t.guardOf(p)
	if row == nil {
		inner := t.epoch.named(p, "name")
		return t.guardOf(&inner)
	}
	// git init tests for symlinks with one to a name beside it, which is as well guarded.
	if t.op.Op == tables.OpSymlink && t.op.Target != ".." && !strings.Contains(t.op.Target, "/") {
		folder, _ := split(p.path)
		if beside := t.epoch.byName(join(folder, t.op.Target)); t.op.Target != "." && t.guardOf(&beside) != nil {
			return nil
		}
	}
	return row
}
