package asks

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// MaxWait is how long an open waits for a person.
const MaxWait = 60 * time.Second

// answerPoll paces a waiting open. Nothing else at a desk runs by itself.
const answerPoll = 50 * time.Millisecond

// Desk is where one mount parks its asks and finds its approvals.
// It is safe for concurrent use.
type Desk struct {
	park    *Park
	session string
	folder  string
	lock    *os.File
	// inherited are the approvals that had waited for this mount.
	inherited []string
	closed    context.Context
	close     context.CancelFunc
}

// Open starts a mount's desk, which takes over the approvals that waited for
// the session's next mount. Whatever is not a mount must use Park.Approved.
func Open(stateDir, session string) (*Desk, error) {
	park := NewPark(stateDir)
	d := &Desk{park: park, session: session, folder: filepath.Join(park.desksFolder(), digest(session)+"."+newID())}
	err := park.exclusively(func() (err error) {
		if err := park.clearDeadDesks(); err != nil {
			return err
		}
		if err := os.Rename(park.nextFolder(session), d.folder); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if d.inherited, err = contents(d.folder); err != nil {
			return err
		}
		d.lock, err = occupy(d.folder)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot keep asks in the state folder: %w", err)
	}
	d.closed, d.close = context.WithCancel(context.Background())
	return d, nil
}

func (p *Park) clearDeadDesks() error {
	_, dead, err := p.desks("")
	for _, desk := range dead {
		err = errors.Join(err, os.RemoveAll(desk))
	}
	return errors.Join(err, os.MkdirAll(p.desksFolder(), 0o700))
}

// Close ends this mount's approvals and its waits. Its asks stay parked.
func (d *Desk) Close() error {
	d.close()
	// Unlocking comes first, so that a new approval goes to the next mount.
	unlockErr := d.lock.Close()
	return errors.Join(unlockErr, d.park.exclusively(func() error { return os.RemoveAll(d.folder) }))
}

// Abandon is Close for a mount that never started: the approvals that had waited for it wait for the next.
func (d *Desk) Abandon() error {
	next := d.park.nextFolder(d.session)
	err := d.park.exclusively(func() (err error) {
		for _, approval := range d.inherited {
			err = errors.Join(err, makeFolder(next), os.Rename(approval, filepath.Join(next, filepath.Base(approval))), syncFolder(next))
		}
		return err
	})
	return errors.Join(err, d.Close())
}

// Approved reports whether a person has approved this very path, face and
// list of changes. It uses nothing up: an operation that goes ahead must Spend.
func (d *Desk) Approved(a Ask) bool {
	_, approved := approvalIn(d.folder, a)
	return approved
}

// Spend is Approved for an operation that now goes ahead. An approval given
// Once is true for exactly one call.
func (d *Desk) Spend(a Ask) bool {
	once, approved := approvalIn(d.folder, a)
	if !approved || !once {
		return approved
	}
	err := os.Remove(filepath.Join(d.folder, a.approvalKey()))
	return err == nil
}

// Approved reports whether the session's running mount, or its next one if none
// is running, holds an approval for a. It changes nothing.
func (p *Park) Approved(session string, a Ask) bool {
	desks, _, err := p.desks(digest(session))
	return err == nil && slices.ContainsFunc(append(desks, p.nextFolder(session)), func(desk string) bool {
		_, approved := approvalIn(desk, a)
		return approved
	})
}

func approvalIn(desk string, a Ask) (once, approved bool) {
	approval, err := load(filepath.Join(desk, a.approvalKey()), Ask.approvalKey)
	return approval.Once, err == nil && len(approval.Asks) > 0
}

// Park stores an ask durably, and returns the id that answers it. The same ask
// gets the same id until it is answered; other changes get another.
func (d *Desk) Park(a Ask) (id string, err error) { return d.park.add(d.session, a) }

// Attended reports whether a person is there to answer.
func (d *Desk) Attended() bool {
	attended, err := occupied(d.park.watchersFolder())
	return err == nil && attended
}

// Wait reports whether a parked ask gets approved. It gives up when the ask is
// refused, the person leaves, the desk closes, ctx ends or MaxWait has passed.
func (d *Desk) Wait(ctx context.Context, a Ask) bool {
	ctx, cancel := context.WithTimeout(ctx, MaxWait)
	defer cancel()
	for d.Attended() && d.park.Unanswered(d.session, a) {
		select {
		case <-ctx.Done():
			return false
		case <-d.closed.Done():
			return false
		case <-time.After(answerPoll):
		}
		if d.Approved(a) {
			return true
		}
	}
	return d.Approved(a)
}
