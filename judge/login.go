package judge

import (
	"encoding/json"
	"regexp"
	"slices"

	"github.com/denyfs/denyfs/internal/audit"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// The running agent's login is shared with the host, and some agents run programs that their login names.
// So every write to such a login, or to its temporary files, is screened, and none may add a program.

// guardLogin refuses a change by which a shared login could come to name a program that the host did not put there.
func (t *trial) guardLogin(at *subject) *verdict {
	if t.judge.options.LoginPrograms == nil || t.op.Face() != tables.Write || t.dry {
		return nil
	}
	isLogin := func(s tables.Scope) bool { return s.Login && s.Backing == tables.InSource }
	from, to := isLogin(at.Scope), t.op.Relocates() && isLogin(t.judge.scope(t.op.To.Path))
	switch op := t.op.Op; {
	case !from && !to:
	case op == tables.OpOpen, op == tables.OpCreate:
		t.screen = true
		if text, err := host.Content(at.Subject, tables.MaxScreened); err == nil {
			for _, program := range t.programsIn(text) {
				t.judge.loginPrograms.Put(program, true)
			}
		}
	case op == tables.OpWrite && t.op.Size > tables.MaxScreened:
		return t.refuseLogin(at.Path, "it is too large to check")
	case op == tables.OpWrite && slices.ContainsFunc(t.programsIn(t.op.Content), t.isNewProgram):
		return t.refuseLogin(at.Path, "it would name a program, or settings to fetch, that the agent runs outside denyfs too")
	case op == tables.OpSymlink, op == tables.OpLink, op == tables.OpRename && to && !from, t.op.Exchanges() && from != to:
		return t.refuseLogin(at.Path, "a login would get content that was not checked")
	}
	return nil
}

func (t *trial) isNewProgram(program string) bool {
	_, known := t.judge.loginPrograms.Get(program)
	return !known
}

var jsonString = regexp.MustCompile(`(?s)"(?:[^"\\]|\\.)*"`)

// programsIn goes by a text's strings, and not by its structure, so that it also judges each shorter text that truncation could leave.
func (t *trial) programsIn(text []byte) []string {
	var values []string
	for _, quoted := range jsonString.FindAll(text, -1) {
		var value string
		if json.Unmarshal(quoted, &value) == nil {
			values = append(values, value)
		}
	}
	return t.judge.options.LoginPrograms(values)
}

func (t *trial) refuseLogin(path, why string) *verdict {
	return t.deny(audit.CauseWeakens, path, tables.Write, nil, why, "A person can make that change outside denyfs.")
}
