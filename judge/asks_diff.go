package judge

import (
	"github.com/denyfs/denyfs/internal/asks"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// diffFor returns what the operation would change in the file that an ask is about, if that is known.
// An agent may be able to run denyfs asks, so a diff has only what the view would let it read.
func (t *trial) diffFor(a ask) []string {
	op := t.op
	var (
		file  *tables.Subject
		after []byte
		known bool
	)
	switch {
	case a.face != tables.Write:
	case op.Op == tables.OpWrite && a.path == op.Path:
		file, after, known = &op.Subject, op.Content, op.Content != nil
	case t.op.Relocates() && a.path == op.To.Path:
		file = &op.To
		after, known = t.readableText(&op.Subject)
	}
	if !known {
		return nil
	}
	before, known := t.readableText(file)
	if !known {
		return nil
	}
	return asks.Diff(before, after)
}

// readableText returns the bytes of a file that no row keeps from a reader. A name with nothing at it has none.
func (t *trial) readableText(s *tables.Subject) (text []byte, known bool) {
	if s.Stat == nil {
		return nil, true
	}
	at, refusal := t.locate(s)
	if refusal != nil || !s.Stat.IsRegular() || !t.anyMayRead(&at) {
		return nil, false
	}
	text, err := host.Content(s, asks.MaxCompared)
	return text, err == nil
}
