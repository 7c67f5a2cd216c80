package judge

import (
	"errors"
	"fmt"
	"slices"

	"github.com/denyfs/denyfs/internal/git/gitfiles"
	"github.com/denyfs/denyfs/internal/host"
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

var errUnsettled = errors.New("the new file is still open for writing or has a second link, so it could change once judged")

// raiseGit narrows a row of the git group by operation and content.
func (t *trial) raiseGit(at *subject, a ask) {
	op, part := t.op.Op, a.row.Git
	renamedIn := op == tables.OpRename && t.receives(at)
	folder, _ := host.Split(at.Path)
	switch {
	case op == tables.OpUnlink && (part == tables.GitHook || part == tables.GitConfig) && !gitfiles.InDotGit(folder):
		t.raise(a) // A checkout would remove it, and then be refused the new one.
	case slices.Contains(harmless[part], op):
	case op == tables.OpRename && at.isDir && part != tables.GitMark: // What it holds is compared entry by entry.
	case isPointer(part) && (op == tables.OpCreate || op == tables.OpOpen):
		t.screen = true
	case isPointer(part) && op == tables.OpTruncate && t.op.Size == 0:
	case isPointer(part) && renamedIn:
		text, err := settledContent(t.incoming(at), gitfiles.MaxPointerSize)
		if err == nil {
			err = t.checkPointer(at.Path, a.row, text)
		}
		if err != nil {
			t.raise(a.because(err.Error()))
		}
	case part == tables.GitConfig:
		t.raiseConfig(at, a)
	default:
		t.raise(a)
	}
}

// settledContent reads a file that is being renamed, provided that nothing can change it afterwards.
func settledContent(s *tables.Subject, limit int64) ([]byte, error) {
	if !s.Stat.IsRegular() {
		return nil, host.ErrNotRegular
	}
	if s.Stat.Nlink > 1 || s.File.Writing() {
		return nil, errUnsettled
	}
	data, err := host.Content(s, limit)
	if err != nil {
		return nil, fmt.Errorf("the new file cannot be read: %w", err)
	}
	return data, nil
}

// screenWrite judges a write through a handle, which keeps its verdict in all but this.
func (t *trial) screenWrite(at *subject) {
	t.epoch.git.Reauthor(at.Subject, t.op.Content)
	for _, row := range at.Match(tables.Write, false).Asks {
		switch a := rowAsk(at.Path, tables.Write, row); {
		case t.op.Size == 0:
		case row.Git == tables.GitConfig:
			t.screenConfig(at, a)
		case isPointer(row.Git):
			if err := t.checkPointer(at.Path, row, t.op.Content); err != nil {
				t.raise(a.because(err.Error()))
			}
		}
	}
}
