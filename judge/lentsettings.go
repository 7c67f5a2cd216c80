package judge

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/audit"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/internal/weakening"
	"github.com/denyfs/denyfs/tables"
)

// An agent obeys its lent settings, so they may not guard less than the host's. A change is refused where its outcome is known.
// What gets past that, such as a write that was never finished, is caught when the file is next opened for reading.

// changeSettings judges a change to a lent settings file.
func (t *trial) changeSettings(at *subject) *verdict {
	var (
		after []byte
		err   error
	)
	switch op := t.op.Op; {
	case op == tables.OpOpen, op == tables.OpCreate:
		t.screen = true
		return nil
	case op == tables.OpWrite && (t.op.Content == nil || weakening.Unfinished(t.op.Content)):
		return nil
	case op == tables.OpWrite:
		after = t.op.Content
	case op == tables.OpLink && !t.receives(at), op == tables.OpSetxattr, op == tables.OpSetattr, op == tables.OpFtruncate:
		return nil
	case op == tables.OpLink, op == tables.OpSymlink, op == tables.OpMkdir, op == tables.OpMknod:
		err = host.ErrNotRegular
	case op == tables.OpRename && t.receives(at):
		after, err = host.Content(t.incoming(at), weakening.MaxSize)
	}
	if err = t.weakens(at.Path, after, err); err != nil {
		return t.deny(audit.CauseWeakens, at.Path, tables.Write, nil,
			fmt.Sprintf("it would guard less than the host's version, since %v", err),
			"Keep that setting, or have a person change it outside denyfs.")
	}
	return nil
}

// weakens compares new settings with the host's. unread says why they are not known, if they are not.
func (t *trial) weakens(path string, after []byte, unread error) error {
	if unread != nil {
		return unread
	}
	before, err := t.judge.options.Home.HostsVersion(path, weakening.MaxSize)
	if err != nil {
		return fmt.Errorf("that cannot be read (%w)", err)
	}
	return weakening.Check(before, after)
}

// recheckSettings gives a reader the host's version if the store's has become weaker.
func (t *trial) recheckSettings(at *subject) *verdict {
	if at.Stat == nil || t.storedWeakens(at) == nil {
		return nil
	}
	// Writing waits a moment for a writer to finish.
	if at.File.Writing() {
		return t.deny(audit.CauseWeakens, at.Path, tables.Read, nil, "it is half written, and guards less than the host's version", "Try again.")
	}
	err := t.storedWeakens(at)
	if err == nil {
		return nil
	}
	if err := t.judge.options.Home.GiveBack(at.Path, "the sandbox's guards less: "+err.Error()); err != nil {
		return t.homeFailed(at.Path, err)
	}
	return failWith(unix.ESTALE) // The kernel looks the name up again.
}

// storedWeakens judges the store's version as it is now. A link may only be a copy of the host's.
func (t *trial) storedWeakens(at *subject) error {
	if text, _ := t.judge.source.Readlink(at.Path); at.Stat.IsSymlink() && text == t.op.Target {
		return nil
	}
	content, err := t.judge.source.ReadFile(at.Stored, weakening.MaxSize)
	if host.Absent(err) || errors.Is(err, host.ErrReplaced) {
		content, err = host.Content(at.Subject, weakening.MaxSize) // Another run has just saved it. This is the file being opened.
	}
	return t.weakens(at.Path, content, err)
}
