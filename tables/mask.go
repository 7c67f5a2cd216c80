package tables

import (
	"errors"
	"slices"
	"strings"
)

// standing orders deny rows and mask rows: a mask takes the place of a deny that stands lower than itself.
type standing uint8

const (
	replacesNothing standing = iota
	yieldsToAnyMask
	projectsMask
	yieldsToUsersMask
	usersMask
	neverYields
)

// masks reports whether the entry masks what it matches. One for a link on the way only guards that link.
func (e *entry) masks() bool { return e.effect == Mask && e.face == Read && e.role == guarding }

func (e *entry) standing() standing {
	switch {
	// A repository can bring a link, and so could lead a mask to any file.
	case e.masks() && (e.row.Kind() == BuiltIn || e.via != ""):
		return replacesNothing
	case e.masks() && e.row.inProject:
		return projectsMask
	case e.masks():
		return usersMask
	case e.face == Write:
		return neverYields
	}
	return e.row.denyStanding()
}

func (r *Row) denyStanding() standing {
	switch kind := r.Kind(); {
	case kind == Own, kind == AlwaysOn, kind == Policy:
		return neverYields
	case kind == BuiltIn, r.inProject:
		return yieldsToAnyMask
	}
	return yieldsToUsersMask
}

// YieldsToMask reports whether this is a deny row whose place a mask row can take: one in a project's file, or else the user's.
func (r *Row) YieldsToMask(inProject bool) bool {
	mask := usersMask
	if inProject {
		mask = projectsMask
	}
	return r.Effect == Deny && r.Face == Read && r.denyStanding() < mask
}

// A tally is a Match under way, with its masks kept apart.
type tally struct {
	Match
	firmest standing // among the denies
	mask    *entry
	copied  []*Row
}

func (t *tally) count(e *entry) {
	switch {
	case e.masks():
		if t.mask == nil || e.standing() > t.mask.standing() || e.standing() == t.mask.standing() && (e.row.With != "" || t.mask.row.Group != "") {
			t.mask = e
		}
		return
	case e.effect.Denies():
		t.firmest = max(t.firmest, e.standing())
	}
	t.add(e.row)
}

// settle lets the mask take the place of the denies. A folder has no mask: it is open, for the sake of the files in it.
func (t *tally) settle(face Face, isDir bool) Match {
	switch {
	case t.mask == nil, t.Deny != nil && t.firmest > t.mask.standing():
	case !isDir:
		t.Deny, t.Replaced = t.mask.row, t.Deny
	case face == Read:
		t.Deny = nil
	}
	t.Copy = slices.Contains(t.copied, t.Deny)
	return t.Match
}

// leadsToMask reports whether this folder is on the way to a mask that takes the place of a deny.
func (c *Cursor) leadsToMask(deny standing) bool {
	return deny != neverYields && c.leadsTo(func(n *trieNode) bool { return n.masks > deny && (n.masks != projectsMask || c.inProject) })
}

// atEnvFileOfDependency is true where the env group spares a file for its folder's sake. So does a mask row for any depth,
// or masking .env would keep npm from installing a package that ships one.
func (c *Cursor) atEnvFileOfDependency() bool {
	return slices.ContainsFunc(c.hits, func(h hit) bool { return h.group == GroupEnv && h.role == guarding }) &&
		slices.ContainsFunc(c.exceptions(), func(h hit) bool { return h.group == GroupEnv && h.covers == coverFolder && h.above })
}

func (r *Row) checkMask() error {
	switch {
	case r.Effect == Mask && r.Face != Read:
		return errors.New("a mask is what a read shows, and is never writable: write Read(PATTERN)")
	case r.With == "":
	case r.Effect != Mask:
		return errors.New(`only a row of the "mask" list can have "with": move it there`)
	case isFiller(r.With) || r.With == ".." || strings.ContainsAny(r.With, "/\x00"):
		return errors.New(`"with" takes the name of a file in the masked file's folder, with no slash`)
	}
	return nil
}

// String returns the rule, and for a mask row the file that it shows.
func (r *Row) String() string {
	if r.With == "" {
		return r.Rule
	}
	return r.Rule + " with " + r.With
}
