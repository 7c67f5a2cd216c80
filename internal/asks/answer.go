package asks

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// ErrNotParked means that no ask has the id: it is mistyped, or already answered.
var ErrNotParked = errors.New("no parked ask has the id")

// Outcome is what an answer did.
type Outcome struct {
	Parked
	// Running says that an approval went to a running mount, and not to the session's next.
	Running bool
}

// Answer settles the ask with this id, and the ones that it superseded.
func (p *Park) Answer(id string, answer Answer) (outcome Outcome, err error) {
	err = p.exclusively(func() error {
		entry, i, err := p.locate(id)
		if err != nil {
			return err
		}
		outcome.Parked = entry[i]
		// The approval comes first: a waiting open takes an ask that is gone without one as refused.
		if answer == Once || answer == ForSession {
			if outcome.Running, err = p.approve(entry[i], answer); err != nil {
				return err
			}
		}
		others := slices.DeleteFunc(entry[:i:i], func(earlier Parked) bool { return earlier.Session == outcome.Session })
		return save(p.entryFile(outcome.Ask), stored{Asks: append(others, entry[i+1:]...)})
	})
	return outcome, err
}

func (p *Park) locate(id string) (entry []Parked, i int, err error) {
	entries, problems := p.entries()
	for _, entry := range entries {
		if i := slices.IndexFunc(entry, func(parked Parked) bool { return parked.ID == id }); i >= 0 {
			return entry, i, nil
		}
	}
	if len(problems) > 0 {
		return nil, 0, fmt.Errorf("%w %q, unless it is in %w", ErrNotParked, id, problems[0])
	}
	return nil, 0, fmt.Errorf("%w %q", ErrNotParked, id)
}

func (p *Park) approve(parked Parked, answer Answer) (running bool, err error) {
	desks, _, err := p.desks(digest(parked.Session))
	if err != nil {
		return false, err
	}
	running = len(desks) > 0
	if !running {
		desks = []string{p.nextFolder(parked.Session)}
		if err := makeFolder(desks[0]); err != nil {
			return false, err
		}
	}
	for _, desk := range desks {
		approval := stored{Asks: []Parked{parked}, Once: answer == Once}
		if err := save(filepath.Join(desk, parked.approvalKey()), approval); err != nil {
			return false, err
		}
	}
	return running, nil
}

// desks returns the folders of the desks whose names have a prefix: those of running mounts, and those that dead ones left.
func (p *Park) desks(prefix string) (running, dead []string, _ error) {
	all, err := contents(p.desksFolder())
	if err != nil {
		return nil, nil, err
	}
	for _, desk := range all {
		if !strings.HasPrefix(filepath.Base(desk), prefix) {
			continue
		}
		switch alive, err := occupied(desk); {
		case err != nil:
			return nil, nil, err
		case alive:
			running = append(running, desk)
		default:
			dead = append(dead, desk)
		}
	}
	return running, dead, nil
}

// RefuseAll empties the park, unreadable entries included, and says how many it removed.
func (p *Park) RefuseAll() (count int, err error) {
	err = p.exclusively(func() error {
		files, err := contents(p.parkedFolder())
		count = len(files)
		return errors.Join(err, os.RemoveAll(p.parkedFolder()), syncFolder(p.root))
	})
	return count, err
}

// Attend tells every mount that a person is there to answer, until the result
// is closed or the process ends.
func (p *Park) Attend() (io.Closer, error) { return occupy(p.watchersFolder()) }
