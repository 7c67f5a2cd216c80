package judge

import (
	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/git/gitview"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// The env, keys and tokens groups go by names under which a file may or may not be a secret.
// It is none if git has its bytes, or if they were written through the view.

// isPublic reports whether a file that is known by the name path is no secret there.
func (t *trial) isPublic(path string, s *tables.Subject) bool {
	return t.epoch.git.Authored(s) || t.committed(path, s)
}

// leavesAlone reports whether a row that matches path does not hold at all for the file there.
func (t *trial) leavesAlone(row *tables.Row, path string, s *tables.Subject) bool {
	switch {
	case !row.SparesMost():
		return false
	case row.UntrackedOnly && s.Stat == nil:
		return t.op != nil && t.op.Op == tables.OpSymlink
	case row.UntrackedOnly:
		return !s.Stat.IsRegular() || t.epoch.git.HostTracks(t.ctx, path) || t.committed(path, s)
	}
	return !s.Stat.IsRegular() || t.judge.hasNoToken(row, s) || t.epoch.git.Authored(s) ||
		t.amongProjectFiles(path) && (t.committed(path, s) || t.addsNoToken(row, path, s))
}

// envAllows lists the changes that the env and keys groups let through, none of which can expose or lose a secret.
func (t *trial) envAllows(at *subject) bool {
	authored := t.epoch.git.Authored(at.Subject)
	switch t.op.Op {
	case tables.OpCreate:
		return true
	case tables.OpOpen:
		return authored
	case tables.OpSetattr, tables.OpSetxattr, tables.OpTruncate:
		return authored || at.Created && at.Stat.IsRegular()
	case tables.OpSymlink:
		return at.Stat == nil && t.epoch.git.LeadsToEnv(at.Path, t.op.Target)
	case tables.OpUnlink:
		// git removes what it has just written before any index says so, as in am, or ever will, as after a conflict.
		return authored || t.committed(at.Path, at.Subject)
	case tables.OpRename:
		if !t.receives(at) {
			return authored || t.committed(at.Path, at.Subject)
		}
		// Through a second name, what a person later saves here could be read.
		incoming := t.incoming(at).Stat
		return (at.Stat == nil || authored) && incoming.IsRegular() && incoming.Nlink == 1
	default:
		return false
	}
}

// followAuthor keeps track of what a change puts in a file that may be read now, so that it can still be read afterwards.
func (t *trial) followAuthor(at *subject) {
	git := t.epoch.git
	switch op := t.op.Op; {
	case t.dry:
	case op == tables.OpCreate, op == tables.OpSymlink:
		t.screen = true
		git.Author(at.Subject, []byte(t.op.Target))
	case op == tables.OpRename && t.receives(at):
		if text, err := host.Content(t.incoming(at), gitview.MaxAuthored); err == nil {
			git.Author(&tables.Subject{Path: at.Path, Stat: t.incoming(at).Stat}, text)
		}
	case op == tables.OpOpen, op == tables.OpTruncate:
		t.screen = op == tables.OpOpen
		text, err := host.Content(at.Subject, gitview.MaxAuthored)
		if err != nil {
			return
		}
		next := text
		if op == tables.OpTruncate || t.op.Flags&unix.O_TRUNC != 0 {
			next = text[:min(t.op.Size, int64(len(text)))]
		}
		// The host may have written since the file was judged.
		if d := t.denial(at, tables.Write); d.spared || d.envAlone && git.Authored(at.Subject) {
			git.Author(at.Subject, text, next)
		}
	}
}
