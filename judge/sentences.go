package judge

import (
	"fmt"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/homeview"
	"github.com/denyfs/denyfs/internal/audit"
	"github.com/denyfs/denyfs/internal/escape"
	"github.com/denyfs/denyfs/internal/hook"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// A sentence says which path, which rule, from where, and what to do. The agent
// reads them, so none may depend on whether a denied name exists.

func (t *trial) record(v audit.Verdict, path string, face tables.Face, row *tables.Row, sentence string) *Record {
	r := &Record{
		Verdict: v, Face: face.String(), Op: string(t.op.Op), Path: path, PID: t.op.PID,
		Sentence: escape.Text(sentence),
	}
	if t.op.Op == tables.OpOpen && t.op.Flags&unix.O_CREAT != 0 {
		r.Op = string(tables.OpCreate) // as it would be if nothing were there
	}
	if v == audit.Unread || v == audit.NotReady {
		r.Cause = audit.CauseUnchecked
	}
	if row != nil {
		r.Rule, r.Source, r.Group = row.Rule, row.Source, row.Group
	}
	return r
}

func (t *trial) refuse(v audit.Verdict, path string, face tables.Face, row *tables.Row, why, advice string) *verdict {
	sentence := fmt.Sprintf("Refused to %s `%s`: %s. %s", face, path, why, advice)
	r := t.record(v, path, face, row, sentence)
	r.Why, r.Advice = escape.Text(why), escape.Text(advice)
	return &verdict{record: r}
}

func (t *trial) deny(cause audit.Cause, path string, face tables.Face, row *tables.Row, why, advice string) *verdict {
	v := t.refuse(audit.Deny, path, face, row, why, advice)
	v.record.Cause = cause
	return v
}

func cite(row *tables.Row) string { return fmt.Sprintf("the rule `%s` (%s)", row.Rule, row.Source) }

func explained(text, reason string) string {
	if reason == "" {
		return text
	}
	return text + ": " + strings.TrimRight(reason, ". \n")
}

func (t *trial) denied(at *subject, face tables.Face, d denial) *verdict {
	switch {
	case d.err != nil:
		return t.notReady(at.Path, fmt.Errorf("it has other names, which could not be checked (%w)", d.err),
			"Mend that, or use a copy of the file in place of a hard link.")
	case d.twin:
		return t.deniedBy(audit.CauseHardLink, at.Path, face, d.row, "it is a hard link to a file that %s denies")
	case d.copy && !d.row.SparesPublic():
		return t.deniedBy(audit.CauseRule, at.Path, face, d.row, "by its name it is an editor's copy of a file that %s guards")
	case d.row.Effect == tables.Mask:
		return t.maskRefusal(at, face, d)
	}
	advice := adviceOn(d.row)
	if d.row.Group != "" {
		advice = t.adviceOnBuiltin(at, face, d.row)
	}
	if face == tables.Read && !d.copy && maskWouldServe(at.Path, d.row) {
		advice = t.suggestMask(at.Path) + " " + advice
	}
	return t.deny(audit.CauseRule, at.Path, face, d.row, explained(cite(d.row)+" denies it", d.row.Reason), advice)
}

// deniedBy is for a row that denies something else than the path itself. The %s in why is the row.
func (t *trial) deniedBy(cause audit.Cause, path string, face tables.Face, row *tables.Row, why string) *verdict {
	return t.deny(cause, path, face, row, fmt.Sprintf(why, cite(row)), adviceOn(row))
}

func adviceOn(row *tables.Row) string {
	switch {
	case row.Group != "":
		return fmt.Sprintf("If it is needed, a person can start denyfs with `--no-builtin %s`.", row.Group)
	case row.Reason != "":
		return "No flag lifts that: a person must do it outside denyfs."
	}
	return "If it is needed, a person can change that rule."
}

// adviceOnBuiltin names flags that lift a built-in row. An allow row lifts nothing below its name,
// and only a check may go by whether that name is a folder's.
func (t *trial) adviceOnBuiltin(at *subject, face tables.Face, row *tables.Row) string {
	isFolder := row.NamesFolder
	if t.dry && at.Stat != nil {
		isFolder = at.isDir
	}
	if !isFolder || face == tables.Write {
		return fmt.Sprintf("If it is needed, a person can start denyfs with `%s`.", t.allowFlag(face, at.Path, false))
	}
	flags := "--no-builtin " + row.Group
	if !t.judge.scope(at.Path).Shown {
		flags += " " + t.allowFlag(face, at.Path, true)
	}
	return fmt.Sprintf("If it is needed, a person can allow each file by its full name, or start denyfs with `%s`.", flags)
}

// allowFlag spells the flag that allows one path. In an allow row, ~ is the declared home alone.
func (t *trial) allowFlag(face tables.Face, path string, tree bool) string {
	homes := t.epoch.places.Placement.Homes()
	return "--allow " + escape.Shell(homeview.RuleFor(face, path, tree, homes[:min(1, len(homes))]...))
}

// outOfScope names the row if one denies the path, since no wider scope would then help.
func (t *trial) outOfScope(at *subject, face tables.Face, row *tables.Row) *verdict {
	if row != nil && at.Match(face, at.isDir).Deny == row {
		return t.denied(at, face, denial{row: row})
	}
	why, result := "it is not among the places that this sandbox shows", "show it"
	if face == tables.Write {
		why, result = "it is not among the places that this sandbox can change", "make it writable"
	}
	advice := fmt.Sprintf("To %s, a person can start denyfs with `%s`.", result, t.allowFlag(face, at.Path, true))
	if state := t.judge.options.StateDir; state != "" && host.Holds(at.Path, state) {
		inside, _ := host.Split(state)
		advice = fmt.Sprintf("It holds denyfs's state, so a person can allow only a part of it, as with `%s`.", t.allowFlag(face, host.Join(inside, "NAME"), true))
	}
	return t.deny(audit.CauseOutOfScope, at.Path, face, nil, why, advice)
}

func (t *trial) pinned(path string) *verdict {
	return t.deny(audit.CausePinned, path, tables.Write, nil,
		"a symlink or a moved folder there would change what this sandbox shows",
		"Copy the files instead, or have a person do it outside denyfs.")
}

func (t *trial) unread(path, unread string) *verdict {
	return &verdict{record: t.record(audit.Unread, path, t.op.Face(), nil, homeview.UnreadSentence(t.op.Face(), path, unread))}
}

func (t *trial) notReady(path string, cause error, advice string) *verdict {
	return t.refuse(audit.NotReady, path, t.op.Face(), nil, cause.Error(), advice)
}

func (t *trial) hookRefused(path string, row *tables.Row, d hook.Decision) *verdict {
	why, advice := "refused it", "If it is needed, a person can change the hook."
	if d.Failed {
		why, advice = "gave no answer", "Try again once a person has mended the hook."
	}
	return t.deny(audit.CauseHook, path, tables.Write, row, explained(citeHook(row)+" "+why, d.Reason), advice)
}

func citeHook(row *tables.Row) string { return fmt.Sprintf("the hook `%s` (%s)", row.Rule, row.Source) }

func (t *trial) asked(a ask, class askClass, advice string) verdict {
	who, cause := cite(a.row), audit.CauseRule
	if a.class == classHook {
		who, cause = citeHook(a.row), audit.CauseHook
	}
	why := explained(who+" asks a person first", a.reason)
	// The values are left to the person's prompt: they can be long, or hold a token.
	keys := make([]string, min(len(a.changes), maxKeysNamed))
	for i := range keys {
		keys[i] = fmt.Sprintf("`%.80s`", a.changes[i].Key)
	}
	if len(keys) > 0 {
		why += ", and this change sets " + strings.Join(keys, ", ")
	}
	v := t.refuse(audit.Ask, a.path, a.face, a.row, why, advice)
	v.record.Cause, v.record.Class = cause, class.String()
	return *v
}

const maxKeysNamed = 5

func notParked(err error) string { return fmt.Sprintf("The ask could not be parked: %v.", err) }

func (t *trial) admitted(a ask) *Record {
	sentence := fmt.Sprintf("Admitted a %s of `%s` that %s asks about, because --sandbox declares the workspace disposable.",
		a.face, a.path, cite(a.row))
	r := t.record(audit.Admit, a.path, a.face, a.row, sentence)
	r.Cause, r.Class = audit.CauseRule, a.class.String()
	return r
}

// readOnly is the answer to a check. The kernel refuses a real change before it could reach the judge.
func readOnly(r Record) Record {
	return Record{
		Time: r.Time, Verdict: audit.Deny, Cause: audit.CauseReadOnly, Face: r.Face, Op: r.Op, Path: r.Path,
		Source: "--read-only", Sentence: "The mount was started with --read-only.",
	}
}

// tellTracked says why the past of a denied file can be read.
func (j *Judge) tellTracked(why string) {
	j.report(Record{
		Notice:   "permission.denied_file_tracked",
		Sentence: "git tracks a file that the rules deny. The file cannot be opened, but what was committed can be read from git's objects, since " + why,
	})
}
