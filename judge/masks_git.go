package judge

import (
	"bytes"
	"strings"

	"github.com/denyfs/denyfs/internal/mask"
	"github.com/denyfs/denyfs/tables"
)

// fitForGit returns what the caller may be shown of made bytes, or nil if it is to find the file hidden.
// git takes a file of another size than its index has for modified, and would store what it read. So it is given the stand-in.
func (t *trial) fitForGit(at *subject, m *made) *made {
	if t.dry || isGitsOwn(at, m) {
		return m
	}
	program := t.judge.processes().Program(t.op.PID)
	if program != "" && program != "git" {
		return m
	}
	standIn, err := t.epoch.git.StandIn(t.ctx, at.Subject, true, false)
	switch {
	case err == nil && standIn == nil && (program == "" || t.listsMask(at)):
		return m
	case program == "git", !standIn.IsRegular(), standIn.Size > mask.MaxSize, standIn.Size < int64(len(m.text)):
		return nil
	}
	// A caller that cannot be seen may be git or not. Bytes that fit the stand-in's attributes serve both.
	fitted := *m
	fitted.standIn = standIn
	fitted.text = append(bytes.Clone(m.text), bytes.Repeat([]byte("\n"), int(standIn.Size)-len(m.text))...)
	return &fitted
}

// isGitsOwn is true of git's configuration, without which it does not start. By its row, a link may have led it to any name.
func isGitsOwn(at *subject, m *made) bool {
	return strings.Contains(at.Path, "/.git/") || m.row != nil && m.row.Format == tables.FormatGit
}

// isOnlyAMask is false of bytes that git may rightly store: a file that can be read anyway, or a shape with no value, such as {}.
func (m *made) isOnlyAMask() bool {
	if m.row == nil || m.row.With != "" {
		return false
	}
	return m.row.Group != "" && len(bytes.TrimSpace(m.text)) > 0 || mask.IsMask(m.text) || bytes.Contains(m.text, []byte(mask.Text))
}
