package judge

import (
	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// raiseData asks before an operation loses data that was there before the mount.
func (t *trial) raiseData(at *subject, a ask) {
	if t.op.Op == tables.OpCreate && !t.dry {
		t.judge.newborn.Put(at.Path, true)
	}
	if t.losesData() && t.irreplaceable(at.Subject) {
		t.raise(a)
	}
}

func (t *trial) losesData() bool {
	switch t.op.Op {
	case tables.OpUnlink, tables.OpRename, tables.OpFtruncate, tables.OpLink: // A linked file could be emptied under its new name.
		return true
	case tables.OpOpen:
		return t.op.Flags&unix.O_TRUNC != 0
	case tables.OpTruncate:
		return t.op.Size == 0
	default:
		return false
	}
}

func (t *trial) irreplaceable(s *tables.Subject) bool {
	return s.Stat != nil && t.judge.predates(s) && (!t.committed(s.Path, s) || t.hasSidecar(s.Path, walSuffix))
}

// predates reports whether a file was born before the mount. Where the filesystem does not say,
// or its coarse clock leaves that in doubt, only a file that the mount made is taken as new.
func (j *Judge) predates(s *tables.Subject) bool {
	born := s.Stat.Born
	if born.IsZero() || born.Before(j.started) && j.started.Sub(born) < host.Tick(born) {
		_, made := j.newborn.Get(s.Path)
		return !made
	}
	return born.Before(j.started)
}
