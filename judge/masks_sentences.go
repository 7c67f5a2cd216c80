package judge

import (
	"fmt"
	"path"

	"github.com/denyfs/denyfs/homeview"
	"github.com/denyfs/denyfs/internal/audit"
	"github.com/denyfs/denyfs/internal/escape"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/internal/mask"
	"github.com/denyfs/denyfs/tables"
)

// maskRefusal says why a masked file cannot be changed, or has nothing to show.
func (t *trial) maskRefusal(at *subject, face tables.Face, d denial) *verdict {
	why, advice := cite(d.row)+" masks it", "A person can change the real file, outside denyfs."
	switch {
	case face == tables.Write:
		why += ", and a mask cannot be changed"
	case at.Stat == nil:
		why, advice = why+", and there is no such file", "A person can make it, outside denyfs."
	case d.unmade == nil:
		why, advice = why+", and git is never given a mask", "Leave it out, or have a person run git outside denyfs."
	case d.row.With != "":
		why, advice = why+": "+d.unmade.Error(), "A person can make that file. If it has an env file's name, they must commit it or allow it."
	default:
		why, advice = why+", but no mask can be made: "+d.unmade.Error(), "A person can give the row a `with`, which names a file to show in its place."
	}
	if d.row.Group != "" {
		advice = fmt.Sprintf("If the real file is needed, a person can start denyfs with `%s`.", t.allowFlag(face, at.Path, false))
	}
	return t.deny(audit.CauseMask, at.Path, face, d.row, why, advice)
}

// shownRecord answers a check of a file for which something else is shown.
func (t *trial) shownRecord(at *subject) *Record {
	row, shown := t.shown.row, "with its secrets taken out"
	if row == nil {
		row = at.Match(tables.Read, false).Deny
		r := t.record(audit.Mask, at.Path, tables.Read, row, fmt.Sprintf("`%s` reads as its committed bytes, since %s hides its edits.", at.Path, cite(row)))
		r.Cause = audit.CauseRule
		return r
	}
	if row.With != "" {
		shown = "as `" + row.With + "`"
	}
	r := t.record(audit.Mask, at.Path, tables.Read, row, fmt.Sprintf("`%s` is shown %s, since %s masks it.", at.Path, shown, cite(row)))
	r.Cause = audit.CauseMask
	return r
}

// maskWouldServe is true of a hidden env file for which --mask would work.
func maskWouldServe(file string, deny *tables.Row) bool {
	return deny.YieldsToMask(false) && deny.Group != tables.GroupCredentials && mask.IsDotenv(path.Base(file))
}

func (t *trial) suggestMask(path string) string {
	rule := homeview.RuleFor(tables.Read, path, false)
	if rest, inProject := host.Below(t.judge.options.Project, path); inProject {
		rule = "Read(/" + tables.QuoteGlob(rest) + ")"
	}
	return fmt.Sprintf("To show its names without its secrets, a person can start denyfs with `--mask %s`.", escape.Shell(rule))
}
