package tables

// role is what an entry does where it matches.
type role uint8

const (
	guarding role = iota
	negating
	lifting
	// opening is the role of an allow row like Edit(/.claude/skills/**). Where a row of the agents group names that very
	// folder, it lifts that row for all below: an agent saves there under temporary names, which nobody can list.
	opening
)

// negationScope is shared by a negation and the rows that it can take paths out of.
type negationScope struct {
	file, group string
	syntax      syntax
	effect      Effect
	face        Face
	via         string
}

// unfollowed is the scope of negations that followed no link. They apply wherever a row was placed.
func (s negationScope) unfollowed() negationScope {
	s.via = ""
	return s
}

// entry is a placed pattern, as the tables keep it.
type entry struct {
	row *Row
	negationScope
	order    int
	role     role
	covers   cover
	floating bool
	asFolder bool // it guards, and was written as a folder
}

func newEntry(p *Placed, order int) *entry {
	row := p.Row
	e := &entry{
		row: row, order: order, covers: row.covers, floating: p.Reach == FromAnyDepth,
		negationScope: negationScope{row.file, row.Group, row.syntax, row.Effect, row.Face, p.Via},
	}
	switch {
	case row.Group == GroupPassedOver:
		e.role, e.order, e.negationScope = negating, afterAllRows, passedOverScope(p.Via)
	case p.Reach == LinkOnly:
		e.face, e.covers, e.syntax = Write, coverPath, literalSyntax
	case row.Effect == Allow && p.Pattern.open:
		e.role = opening
	case row.Effect == Allow:
		e.role, e.covers = lifting, coverPath
	case row.negated:
		e.role = negating
	default:
		e.asFolder = p.Pattern.open || p.Pattern.slashed
	}
	return e
}

// hit is an entry that matched a path, or a folder above it.
type hit struct {
	*entry
	// above says that it matched a folder above.
	above bool
	// shut says that it took in a folder above as a whole, so no negation can reach this far.
	shut bool
	// ifFolder says that it does not take in a file at this path.
	ifFolder bool
	// copied says that it matched a file of which this would be an editor's copy.
	copied bool
	// opened says that an opening entry named the folder that it matched.
	opened bool
}

// holds reports whether the hit takes in what is at the path.
func (h hit) holds(isDir bool) bool {
	if h.copied {
		return !isDir
	}
	switch h.covers {
	case coverFile:
		return !isDir
	case coverFolder:
		return isDir || h.above
	default:
		return isDir || !h.ifFolder
	}
}

// carriesDown reports whether a hit on a folder also holds for what is in it.
// In gitignore syntax, bringing a folder back says nothing of its contents.
func (h hit) carriesDown() bool {
	return !h.copied && (h.covers == coverTree || h.covers == coverFolder) && (h.role != negating || h.syntax != ignoreSyntax)
}

// negates reports whether e is a later negation in other's scope.
func (e *entry) negates(other *entry) bool {
	scope := other.negationScope
	if e.group == GroupPassedOver && other.passesOver() {
		scope = passedOverScope(other.via)
	}
	return e.role == negating && e.order > other.order && (e.negationScope == scope || e.negationScope == scope.unfollowed())
}

// passesOver reports whether the rows of [PassedOver] apply to e. They do not free a link that its head crosses.
func (e *entry) passesOver() bool { return e.row.kind == ForTools && e.syntax == ruleSyntax }

// outranks reports whether a refusal should name row rather than other, which may be nil.
// The more exceptions a judge makes to a kind of row, the later it comes, so that none hides a firmer one.
func outranks(row, other *Row) bool {
	rank := func(r *Row) int {
		switch kind := r.Kind(); {
		case r.UntrackedOnly:
			return 5
		case r.SparesPublic():
			return 4
		case kind == BuiltIn:
			return 3
		case kind == AlwaysOn && r.Face == Write:
			return 2
		case kind.Borrowed():
			return 1
		}
		return 0
	}
	return other == nil || rank(row) < rank(other)
}
