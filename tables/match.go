package tables

import "slices"

// Match is what the tables say of one path on one face. With neither field set, no row stands in the way.
type Match struct {
	// Deny is the row that denies the path. A person's row is preferred to a built-in one,
	// and any other to one that [Row.SparesPublic], so that one of those means that no other row denies it.
	//
	// It may be a mask row, so that whatever only asks whether a path is denied keeps the real file in.
	Deny *Row
	// Replaced is the deny row whose place that mask row has taken, if any.
	Replaced *Row
	// Copy says that Deny is the row of a file of which this is an editor's copy. A copy has no mask.
	Copy bool
	// Asks has every ask row that covers the path.
	Asks []*Row
}

func (m *Match) add(row *Row) {
	switch {
	case row.Effect.Denies() && outranks(row, m.Deny):
		m.Deny = row
	case row.Effect == Ask && !slices.Contains(m.Asks, row):
		m.Asks = append(m.Asks, row)
	}
}

// Match returns the rows that cover the cursor's path on a face. A read deny is a write deny too.
//
// Views are other spellings of the same path. Their deny and ask rows count as well, and their allow rows do not.
// A folder on the way to something that a negation or an allow row lets through can be read, but not written.
func (c Cursor) Match(face Face, isDir bool, views ...Cursor) Match {
	var m tally
	c.collect(&m, &c, face, isDir)
	for i := range views {
		views[i].collect(&m, &c, face, isDir)
	}
	return m.settle(face, isDir)
}

func (c *Cursor) collect(m *tally, spelled *Cursor, face Face, isDir bool) {
	passing := isDir && face == Read
	for _, h := range c.hits {
		applies := h.face == face || h.face == Read && h.effect.Denies()
		switch {
		case h.role != guarding || !applies || !h.holds(isDir) || c.negated(h, isDir):
		case passing && !h.shut && c.leadsToException(h):
		case h.group != "" && (spelled.lifts(h) || passing && spelled.leadsToLift()):
		case h.opened && c == spelled:
		case h.masks() && (h.row.inProject && !spelled.inProject || h.floating && c.atEnvFileOfDependency()):
		case passing && h.effect == Deny && spelled.leadsToMask(h.standing()):
		default:
			m.count(h.entry)
			if h.copied {
				m.copied = append(m.copied, h.row)
			}
		}
	}
}

// exceptions returns the hits of negations and allow rows.
func (c *Cursor) exceptions() []hit {
	if end := slices.IndexFunc(c.hits, func(h hit) bool { return h.role == guarding }); end >= 0 {
		return c.hits[:end]
	}
	return c.hits
}

// negated reports whether a negation takes the path out of h's row.
func (c *Cursor) negated(h hit, isDir bool) bool {
	if h.role != guarding || h.shut {
		return false
	}
	return slices.ContainsFunc(c.exceptions(), func(n hit) bool { return n.negates(h.entry) && n.holds(isDir) })
}

// lifts reports whether an allow row names this very path, for the face of a built-in row.
func (c *Cursor) lifts(h hit) bool {
	return slices.ContainsFunc(c.exceptions(), func(allow hit) bool { return allow.role == lifting && allow.face >= h.face })
}

// leadsToException reports whether a negation of h's row has this folder on its way.
func (c *Cursor) leadsToException(h hit) bool {
	return c.leadsTo(func(n *trieNode) bool {
		later := func(scope negationScope) bool { return max(n.excepts[scope], n.excepts[scope.unfollowed()]) > h.order }
		return n.excepts != nil && (later(h.negationScope) || h.passesOver() && later(passedOverScope(h.via)))
	})
}

func (c *Cursor) leadsToLift() bool {
	return c.leadsTo(func(n *trieNode) bool { return n.lifts && n != c.tables.anyDepth })
}

// leadsTo looks among the patterns that are under way. One that could merely start here is not:
// otherwise Read(!ca.pem) would lay open every denied folder.
func (c *Cursor) leadsTo(wanted func(*trieNode) bool) bool {
	return slices.ContainsFunc(c.reached, wanted) || slices.ContainsFunc(c.looping, func(n *trieNode) bool {
		return n != c.tables.anyDepth && n != c.tables.anywhere && wanted(n)
	})
}

// Heads returns anchored rows whose literal head has this path as a segment.
// A symlink made here would lead such a row somewhere else.
func (c Cursor) Heads(views ...Cursor) Match {
	var m Match
	for _, spelling := range append([]Cursor{c}, views...) {
		for _, n := range spelling.reached {
			for _, row := range n.heads {
				if row != nil {
					m.add(row)
				}
			}
		}
	}
	return m
}
