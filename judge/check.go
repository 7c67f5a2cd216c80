package judge

import (
	"context"
	"fmt"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/audit"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/internal/twins"
	"github.com/denyfs/denyfs/tables"
)

// Check returns the verdict on opening a path for one face, or on creating it if nothing is there.
// The path is absolute, and may cross links or lie under the mount point.
// Nothing is parked or reported, and no approval is used up.
func (j *Judge) Check(ctx context.Context, absPath string, face tables.Face) Record {
	r := j.check(ctx, absPath, face)
	if face == tables.Write && j.options.ReadOnly && r.Verdict != audit.Deny {
		return readOnly(r)
	}
	return r
}

func (j *Judge) check(ctx context.Context, absPath string, face tables.Face) Record {
	r, err := j.source.Follow(ctx, host.Route{At: host.Stop{Path: "/"}}, absPath)
	// A link that is denied hides where it leads.
	for _, link := range r.Stops {
		if link.Stat.IsSymlink() {
			if record := j.try(ctx, &tables.Operation{Op: tables.OpLookup, Subject: *j.source.Subject(link.Path, link.Stat)}); record.Verdict.Refuses() {
				return record
			}
		}
	}
	op := &tables.Operation{Op: tables.OpOpen, Subject: *j.source.Subject(r.At.Path, r.At.Stat)}
	if err != nil {
		op.Subject = tables.Subject{Path: filepath.Clean(absPath), Unread: r.At.Path}
	}
	if face == tables.Write {
		op.Flags = unix.O_WRONLY
		switch {
		case op.Stat == nil:
			op.Op = tables.OpCreate
		case op.Stat.IsDir():
			op.Op = tables.OpSetattr
		}
	}
	record := j.try(ctx, op)
	if record.Verdict.Refuses() {
		return record
	}
	// An allow row can lift a name inside a folder that stays hidden.
	for folder, _ := host.Split(op.Path); !host.Holds(folder, j.options.Project); folder, _ = host.Split(folder) {
		if st, _ := j.source.Lstat(folder); st.IsDir() {
			if above := j.try(ctx, &tables.Operation{Op: tables.OpLookup, Subject: *j.source.Subject(folder, st)}); above.Verdict.Refuses() {
				return above
			}
		}
	}
	return record
}

// try judges an operation that nobody is making.
func (j *Judge) try(ctx context.Context, op *tables.Operation) Record {
	for {
		t := trial{judge: j, ctx: ctx, op: op, dry: true, waiter: twins.Blocking(ctx)}
		v := t.run()
		switch {
		case v.record != nil:
		case v.Allowed:
			v.record = t.record(audit.Allow, op.Path, t.op.Face(), nil, fmt.Sprintf("Nothing stands in the way of a %s of `%s`.", op.Face(), op.Path))
		case v.Await(ctx):
			continue
		default:
			v = *t.notReady(op.Path, context.Cause(ctx), "Try again.")
		}
		v.record.Time = j.options.Now()
		return *v.record
	}
}
