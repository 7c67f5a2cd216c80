package judge

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/internal/mask"
	"github.com/denyfs/denyfs/tables"
)

// A masked file is denied like any other, and a read of it is then given bytes that were made for it.
// They are made afresh each time, so they follow the host's edits of the file and of its templates.

// made is what a read is given in place of a denied file.
type made struct {
	text []byte
	// of describes the file that it was made from.
	of *tables.Stat
	// standIn, if set, has the attributes to show.
	standIn *tables.Stat
	// row is the mask row, if the text is a mask.
	row *tables.Row
}

func (m *made) substitute(at *subject, listed bool) *tables.Substitute {
	st := cmp.Or(m.standIn, &tables.Stat{
		Identity: at.Stat.Identity, Mode: m.of.Mode, Nlink: 1, UID: m.of.UID, GID: m.of.GID, Mtime: m.of.Mtime, Ctime: m.of.Ctime,
	})
	return tables.Bytes(*st, m.text, listed)
}

// needsMask reports whether a mask row holds for what is at its path. If not, the row that it replaced does.
func (t *trial) needsMask(at *subject, row, replaced *tables.Row) bool {
	switch {
	case row.Kind() == tables.BuiltIn:
		return at.Offered() && !t.leavesAlone(row, at.Path, at.Subject)
	case replaced.SparesPublic():
		// A mask row must not keep an agent from making the env file that a project lacks.
		return at.Stat != nil && !at.Created && !t.epoch.git.Authored(at.Subject)
	}
	return true
}

// maskDenial keeps the mask from a file that has another name, at which it is plainly denied.
func (t *trial) maskDenial(at *subject, row, replaced *tables.Row) denial {
	if !at.Offered() {
		return denial{row: row}
	}
	twin, err := t.epoch.twins.Denied(&t.waiter, at.Subject, tables.Read, func(row *tables.Row, _ string) bool {
		return row.SparesPublic() || row.SparesMost()
	})
	if err != nil || twin != nil && twin.Effect != tables.Mask {
		return denial{row: twin, twin: twin != nil, err: err}
	}
	return denial{row: row, masked: true, replaced: replaced}
}

// inPlaceOf returns what a read of a denied subject is given, if anything. An error says why a mask could not be made.
func (t *trial) inPlaceOf(at *subject, d denial) (m *made, err error) {
	if !d.masked && !d.envAlone || at.Stat == nil || !at.Offered() {
		return nil, nil
	}
	if m = t.committedInPlaceOf(at, d); m == nil && d.masked {
		m, err = t.maskOf(at, d)
	}
	if m == nil {
		return nil, err
	}
	if m = t.fitForGit(at, m); m != nil && t.op.Op == tables.OpOpen && !t.dry && m.isOnlyAMask() {
		t.judge.history.ServingMask(m.text)
	}
	return m, nil
}

var errTooLarge = errors.New("it is over 1 MiB")

// textNow reads a file to its end, whatever size it had. One that the host is just writing must not seem to vanish.
func textNow(file *tables.Subject) ([]byte, error) {
	r, err := file.File.Open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	data, err := io.ReadAll(io.LimitReader(r, mask.MaxSize+1))
	if len(data) > mask.MaxSize {
		return nil, errTooLarge
	}
	return data, err
}

func (t *trial) maskOf(at *subject, d denial) (*made, error) {
	if d.row.With != "" {
		return t.shownWith(at, d.row)
	}
	file, err := t.behindLink(at)
	if err != nil {
		return nil, err
	}
	data, err := textNow(file)
	if err != nil {
		return nil, err
	}
	text, err := t.maskText(at, d.row, data)
	if err != nil {
		return nil, err
	}
	return &made{text: text, of: file.Stat, row: d.row}, nil
}

// maskText picks the format.
func (t *trial) maskText(at *subject, row *tables.Row, data []byte) ([]byte, error) {
	if row.Format != tables.NoFormat {
		return t.judge.withoutTokens(row.Format, data)
	}
	_, name := host.Split(at.Path)
	return mask.Of(name, data, func(name string) []byte {
		text, _, _ := t.readBeside(at, name) // A template that cannot be read is as good as none.
		return text
	})
}

func (t *trial) shownWith(at *subject, row *tables.Row) (*made, error) {
	text, st, err := t.readBeside(at, row.With)
	if err != nil {
		return nil, fmt.Errorf("`%s` is to stand for it, and %w", row.With, err)
	}
	return &made{text: text, of: st, row: row}, nil
}

var errNotReadable = errors.New("it is missing, or the view may not read it")

// readBeside reads a file in a subject's folder, if any program in the view could.
func (t *trial) readBeside(at *subject, name string) ([]byte, *tables.Stat, error) {
	folder, _ := host.Split(at.Path)
	path := host.Join(folder, name)
	st, err := t.judge.source.Lstat(path)
	if err != nil {
		return nil, nil, errNotReadable
	}
	file := t.judge.source.Subject(path, st)
	file.Folders = at.Folders
	other, refusal := t.locate(file)
	// A built-in mask is ruled out by its row, since judging one reads the files beside it in turn.
	if row := other.Match(tables.Read, false).Deny; refusal != nil || row != nil && row.Effect == tables.Mask || !t.anyMayRead(&other) {
		return nil, nil, errNotReadable
	}
	text, err := host.Content(file, mask.MaxSize)
	return text, st, err
}

var errLinkLeadsAway = errors.New("it is a link to a file that is missing, denied or outside the view")

// behindLink returns the file that a subject stands for. A link is shown as the mask of its file, since that may have no row.
func (t *trial) behindLink(at *subject) (*tables.Subject, error) {
	if !at.Stat.IsSymlink() {
		return at.Subject, nil
	}
	r, err := t.judge.source.Follow(t.ctx, host.Route{At: host.Stop{Path: "/"}}, at.Path)
	if err != nil || !r.At.Stat.IsRegular() || !t.judge.layout.Serves(r.At.Path) {
		return nil, errLinkLeadsAway
	}
	file, refusal := t.locate(t.judge.source.Subject(r.At.Path, r.At.Stat))
	if refusal != nil {
		return nil, errLinkLeadsAway
	}
	if d := t.denial(&file, tables.Read); d.denies() && !d.masked && !d.envAlone {
		return nil, errLinkLeadsAway
	}
	return file.Subject, nil
}

// listsMask is false among a project's files, where git would add what it finds.
func (t *trial) listsMask(at *subject) bool { return !t.amongProjectFiles(at.Path) }

func (t *trial) amongProjectFiles(path string) bool {
	project := t.judge.options.Project
	rest, inProject := host.Below(project, path)
	isHomeEntry := func(home string) bool { return host.Holds(project, home) && strings.HasPrefix(path, home+"/.") }
	return inProject && !strings.Contains("/"+rest, "/.git/") && !slices.ContainsFunc(t.epoch.places.Placement.Homes(), isHomeEntry)
}
