package judge

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/asks"
	"github.com/denyfs/denyfs/internal/git/gitfiles"
	"github.com/denyfs/denyfs/tables"
)

// An ask is a question that an operation has raised.
type ask struct {
	path    string
	face    tables.Face
	class   askClass
	row     *tables.Row
	reason  string
	changes []gitfiles.Change
}

// maxWaiting bounds the opens that wait for a person, each of which holds a thread. Further ones are only parked.
const maxWaiting = 64

var errNoDesk = errors.New("there is no state folder to keep it in")

// rowAsk is the ask of a row. A rule file cannot set a row's group, and so has no say in the class.
func rowAsk(path string, face tables.Face, row *tables.Row) ask {
	a := ask{path: path, face: face, class: classUnknown, row: row, reason: row.Reason}
	switch row.Group {
	case tables.GroupData:
		a.class = classSandboxLocal
	case tables.GroupGit, tables.GroupAgents:
		a.class = classExternalAuthority
	}
	return a
}

func (a ask) because(reason string) ask {
	a.reason = reason
	return a
}

// raise adds an ask to the trial. One answer settles all of a path and face, so those are merged.
func (t *trial) raise(a ask) {
	i := slices.IndexFunc(t.asks, func(other ask) bool { return other.path == a.path && other.face == a.face })
	if i < 0 {
		t.asks = append(t.asks, a)
		return
	}
	merged := &t.asks[i]
	if a.changes == nil {
		a.changes = merged.changes
	}
	if a.class < merged.class {
		*merged = a
	}
	merged.changes = a.changes
}

// question is an ask as the park keeps it.
func (t *trial) question(a ask) asks.Ask {
	return asks.Ask{
		Path: a.path, Face: a.face.String(), Changes: a.changes,
		Class: a.class.String(), Op: string(t.op.Op), Rule: a.row.Rule, Source: a.row.Source, Reason: a.reason,
	}
}

// settle rules on an operation that nothing denies.
func (t *trial) settle() verdict {
	v := allow
	v.Screen, v.Fleeting = t.screen, t.fleeting
	if len(t.asks) == 0 {
		return v
	}
	var approved, open []ask
	for _, a := range t.asks {
		if t.approved(a) {
			approved = append(approved, a)
		} else {
			open = append(open, a)
		}
	}
	if len(open) > 0 && !t.admits(open) {
		return t.parkAll(open)
	}
	for _, a := range approved {
		// Another operation may just have used an approval that was good for one.
		if !t.dry && !t.judge.desk.Spend(t.question(a)) {
			return t.parkAll([]ask{a})
		}
	}
	if len(open) > 0 {
		v.record = t.admitted(open[0])
	}
	return v
}

func (t *trial) approved(a ask) bool {
	if j := t.judge; t.dry && j.park != nil {
		return j.park.Approved(j.options.Session, t.question(a))
	}
	return t.judge.desk != nil && t.judge.desk.Approved(t.question(a))
}

// classOf is the strongest class among some asks. One that is already parked is a mandate.
func (t *trial) classOf(open []ask) askClass {
	class := classSandboxLocal
	for _, a := range open {
		class = min(class, a.class)
		if t.judge.park != nil && t.judge.park.Parked(t.question(a)) {
			class = min(class, classMandate)
		}
	}
	return class
}

func (t *trial) admits(open []ask) bool {
	return t.judge.options.Sandbox && !t.snapshot.Failing && t.classOf(open) == classSandboxLocal
}

// parkAll refuses an operation, and parks its asks for a person to answer.
func (t *trial) parkAll(open []ask) verdict {
	slices.SortStableFunc(open, func(a, b ask) int { return cmp.Compare(a.class, b.class) })
	class := t.classOf(open)
	if t.dry || t.checksOut() { // git cannot wait for an answer, so its change is held instead.
		return t.asked(open[0], class, "The first try is parked, for a person to answer with `denyfs approve`.")
	}
	desk := t.judge.desk
	if desk == nil {
		return t.asked(open[0], class, notParked(errNoDesk))
	}
	questions, ids := make([]asks.Ask, len(open)), make([]string, len(open))
	for i, a := range open {
		questions[i] = t.question(a)
		questions[i].Program, questions[i].Diff = t.judge.processes().Process(t.op.PID), t.diffFor(a)
		id, err := desk.Park(questions[i])
		if err != nil {
			return t.asked(a, class, notParked(err))
		}
		ids[i] = id
	}
	v := t.asked(open[0], class, "Try again once a person has run `denyfs approve "+strings.Join(ids, "` and `denyfs approve ")+"`.")
	v.record.Asks = ids
	// Every other operation holds a lock in the kernel, which a wait would keep from the rest.
	if t.op.Op == tables.OpOpen && t.op.Flags&unix.O_CREAT == 0 && desk.Attended() {
		waiting := &t.judge.waiting
		v.Await = func(ctx context.Context) bool {
			defer waiting.Add(-1)
			if waiting.Add(1) > maxWaiting {
				return false
			}
			ctx, cancel := context.WithTimeout(ctx, asks.MaxWait)
			defer cancel()
			return !slices.ContainsFunc(questions, func(q asks.Ask) bool { return !desk.Wait(ctx, q) })
		}
	}
	return v
}

// An askClass says how far the harm of an ask could reach. Nothing parses one, so only
// the code that raises an ask can choose its class. The lower of two is the stronger.
type askClass uint8

const (
	classUnknown askClass = iota
	classMandate
	classHook
	classExternalAuthority
	classSandboxLocal
)

// String is the class's name in the audit file.
func (c askClass) String() string {
	return [...]string{"unknown", "mandate", "hook", "external_authority", "sandbox_local"}[c]
}
