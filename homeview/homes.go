package homeview

import (
	"context"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// chain is what is known of a home: its canonical path and each ancestor, by identity.
type chain struct {
	given     string // "" if there is no such home
	canonical string // "" until the chain is complete
	levels    map[string]tables.Identity
	unread    string // the level whose lookup failed
}

func (c *chain) complete() bool { return c.canonical != "" }

func (c *chain) equal(other *chain) bool {
	return c.given == other.given && c.canonical == other.canonical && c.unread == other.unread &&
		maps.Equal(c.levels, other.levels)
}

// spellings returns the paths under which the home's rows hold.
func (c *chain) spellings() []string {
	return slices.DeleteFunc(slices.Compact([]string{c.given, c.canonical}), func(s string) bool { return s == "" })
}

// cleanHome returns "" for a home that names no one place.
func cleanHome(home string) string {
	if !path.IsAbs(home) {
		return ""
	}
	return path.Clean(home)
}

func (d *disk) readChain(ctx context.Context, home string, patience time.Duration) *chain {
	c := &chain{given: home, levels: map[string]tables.Identity{}}
	if home == "" {
		return c
	}
	end := d.follow(ctx, "/", ".."+home, patience, c.levels) // The step up makes the root a level too.
	maps.DeleteFunc(c.levels, func(level string, _ tables.Identity) bool { return !host.Holds(level, end.path) })
	c.unread = end.unread
	if end.ending == atFolder {
		c.canonical = end.path
	}
	return c
}

// homes is what a placement knows of the declared home and the account's.
type homes struct {
	declared, auxiliary *chain
	// answered says that the account lookup has given its answer, which may be "no such account".
	answered bool
}

func (h homes) equal(other homes) bool {
	return h.answered == other.answered && h.declared.equal(other.declared) && h.auxiliary.equal(other.auxiliary)
}

// heldAnywhere reports whether there may be a home that is not known.
func (h homes) heldAnywhere() bool { return !h.answered || !h.declared.complete() }

// whole reports whether every lookup about the homes has been answered.
func (h homes) whole() bool { return h.answered && h.declared.unread == "" && h.auxiliary.unread == "" }

// learnAuxiliary asks for the account's home and reads its chain. What was learned before outlives a failure.
func (d *disk) learnAuxiliary(ctx context.Context, h homes) homes {
	ctx, cancel := context.WithTimeout(ctx, auxiliaryPatience)
	defer cancel()
	home := h.auxiliary.given
	if !h.answered {
		answer, err := d.accounts.do(ctx, "", auxiliaryPatience, d.Account)
		if err != nil {
			return h
		}
		h.answered, home = true, cleanHome(answer)
	}
	if home == h.declared.given {
		return h
	}
	read := d.readChain(ctx, home, auxiliaryPatience)
	if read.unread != "" {
		read.canonical = h.auxiliary.canonical
		maps.Copy(read.levels, h.auxiliary.levels)
	}
	h.auxiliary = read
	return h
}
