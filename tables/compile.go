package tables

import (
	"path"
	"slices"
	"strings"
)

// Reach says where a placed pattern starts to match.
type Reach uint8

// The reaches.
const (
	FromRoot     Reach = iota // Placed.Head is an absolute path
	FromAnyDepth              // Placed.Head is relative to any folder, counted from the project root for a path inside it
	FromAnywhere              // Placed.Head is relative to any folder at all, since any might be a home
	LinkOnly                  // Placed.Head is a link that the row's head crosses, and only writing it is refused
)

// Placed is a pattern of a row, put in one place.
type Placed struct {
	Row     *Row
	Pattern *Pattern
	Reach   Reach
	// Head takes the place of the pattern's anchor and head.
	Head string
	// Via is the link, as the head spells it, that was followed to get here.
	// A negation that followed a link applies only to rows that followed the same one,
	// so that making a link at an excepted name uncovers nothing.
	Via string
}

// Tables are the read and write tables. They never change, and are safe for concurrent use.
//
// Both are one tree of segments, in which rows share their common beginnings.
// A path is matched by keeping the set of nodes that it has reached.
type Tables struct {
	names    map[nameEdgeKey][]*trieNode
	root     *trieNode
	anyDepth *trieNode
	anywhere *trieNode
	project  []string
}

type nameEdgeKey struct {
	from int32
	form form
	name string
}

// trieNode is the place in the tree after some segments.
type trieNode struct {
	id        int32
	floating  bool        // it is under Tables.anyDepth
	outermost bool        // it is one name from Tables.anyDepth
	loops     bool        // it stands for **, and so stays reached
	lifts     bool        // an allow row ends below
	masks     standing    // of the highest mask row that ends below
	guards    [2]bool     // by face: a deny or ask row ends below
	named     [forms]bool // Tables.names has edges from here
	globs     [forms]*globSet
	deeper    *trieNode // after **
	ends      []*entry
	heads     [2]*Row               // one that denies and one that asks: an anchored row whose head this is a segment of
	excepts   map[negationScope]int // the order of the last negation that ends below
}

func (n *trieNode) isLeaf() bool {
	return n.named == [forms]bool{} && n.globs == [forms]*globSet{}
}

// Compile builds the tables. Patterns must come in the order of their rows, which settles what a negation applies to.
func Compile(project string, placed []Placed) (*Tables, error) {
	b := newBuilder(project, len(placed))
	for i := range placed {
		b.add(&placed[i], i)
		if b.nodes > MaxSegments {
			return nil, TooManySegments(placed[i].Row)
		}
	}
	for _, set := range b.globSets {
		set.index()
	}
	return b.Tables, nil
}

const (
	// Braces within a name are expanded so that each alternative is indexed, but only so far.
	// The rest are left to doublestar, which costs time instead of memory.
	maxExpanded     = 64
	expansionBudget = 4 << 20
	bytesPerEdge    = 16
)

type builder struct {
	*Tables
	nodes    int32
	children map[childKey]*trieNode
	entries  map[entryKey]*entry
	globSets []*globSet
	expanded int
}

type childKey struct {
	nameEdgeKey
	glob, generous bool
}

// entryKey is shared by rows that end at one node and act alike.
type entryKey struct {
	at *trieNode
	negationScope
	covers   cover
	role     role
	git      GitPart
	asFolder bool
}

func newBuilder(project string, size int) *builder {
	b := &builder{
		Tables:   &Tables{names: make(map[nameEdgeKey][]*trieNode, size), project: slices.Collect(names(project))},
		children: make(map[childKey]*trieNode, size),
		entries:  make(map[entryKey]*entry, size),
	}
	b.root, b.anyDepth, b.anywhere = b.newNode(false), b.newNode(true), b.newNode(false)
	b.anyDepth.loops, b.anywhere.loops = true, true
	return b
}

func (b *builder) newNode(floating bool) *trieNode {
	b.nodes++
	return &trieNode{id: b.nodes, floating: floating}
}

func (b *builder) add(p *Placed, order int) {
	// A row for any depth opens nothing: Edit(hooks/**) is not meant for .claude/hooks.
	opens := p.Row.Face == Write && p.Reach == FromRoot && p.Pattern.open && len(p.Pattern.tail) == 0
	if p.Row.Effect == Allow && !opens && !p.Pattern.endsInLiteral() {
		return
	}
	e := newEntry(p, order)
	at := [...]*trieNode{FromRoot: b.root, FromAnyDepth: b.anyDepth, FromAnywhere: b.anywhere, LinkOnly: b.root}[p.Reach]
	for name := range names(path.Clean(p.Head)) {
		at = b.descend(at, segment{text: name}, e)
		head := &at.heads[Ask]
		if p.Row.Effect.Denies() {
			head = &at.heads[Deny]
		}
		if p.Reach == FromRoot && e.role == guarding && !p.Row.SparesMost() && outranks(p.Row, *head) {
			*head = p.Row
		}
	}
	if p.Reach != LinkOnly {
		for _, next := range p.Pattern.tail {
			at = b.descend(at, next, e)
		}
	}
	b.end(at, e)
}

// end records that e matches at a node. Of rows that act alike the last is enough, as it outlives the most negations.
func (b *builder) end(at *trieNode, e *entry) {
	key := entryKey{at, e.negationScope, e.covers, e.role, e.row.Git, e.asFolder}
	if same := b.entries[key]; same != nil {
		*same = *e
		return
	}
	b.entries[key] = e
	at.ends = append(at.ends, e)
}

// descend returns the node that follows from by one segment of e's pattern.
func (b *builder) descend(from *trieNode, next segment, e *entry) *trieNode {
	from.noteBelow(e)
	if next == anyFolders {
		if from.loops {
			return from
		}
		if from.deeper == nil {
			from.deeper = b.newNode(from.floating)
			from.deeper.loops = true
		}
		return from.deeper
	}
	generous := e.row.generous()
	key := childKey{nameEdgeKey{from.id, exact, next.text}, next.glob, next.glob && generous}
	if generous && !e.row.caseSensitive {
		key.form = folded
	}
	to := b.children[key]
	if to == nil {
		to = b.newNode(from.floating)
		to.outermost = from == b.anyDepth
		b.children[key] = to
		b.connect(from, to, key)
	}
	return to
}

func (n *trieNode) noteBelow(e *entry) {
	switch {
	case e.role == guarding:
		n.guards[e.face], n.guards[Write] = true, true
		if e.masks() {
			n.masks = max(n.masks, e.standing())
		}
	case e.role == lifting:
		n.lifts = true
	case e.role == opening:
	case e.row.syntax == ruleSyntax:
		if n.excepts == nil {
			n.excepts = map[negationScope]int{}
		}
		n.excepts[e.negationScope] = e.order
	}
}

// connect adds every edge by which a name matches the segment in key.
func (b *builder) connect(from, to *trieNode, key childKey) {
	if !key.glob || key.generous {
		b.addName(from, to, key.form, key.name)
	}
	if !key.glob {
		return
	}
	for _, glob := range b.alternatives(key.name) {
		if name, ok := unescape(glob); ok {
			b.addName(from, to, key.form, name)
			continue
		}
		b.addGlob(from, to, key.form, glob)
		// Folding changes what a class or ? takes in, and must never lose a match: [!a-z] takes in "A".
		if key.form == folded && strings.ContainsAny(glob, "[?") {
			b.addGlob(from, to, exact, glob)
		}
	}
}

func (b *builder) alternatives(glob string) []string {
	if !strings.Contains(glob, "{") {
		return []string{glob}
	}
	count := countAlternatives(glob)
	cost := count * (len(glob) + bytesPerEdge)
	if count > maxExpanded || b.expanded+cost > expansionBudget {
		return []string{glob}
	}
	b.expanded += cost
	return expandBraces(glob)
}

func (b *builder) addName(from, to *trieNode, in form, name string) {
	key := nameEdgeKey{from.id, in, keys(name)[in]}
	b.names[key] = append(b.names[key], to)
	from.named[in] = true
}

func (b *builder) addGlob(from, to *trieNode, in form, glob string) {
	if from.globs[in] == nil {
		from.globs[in] = new(globSet)
		b.globSets = append(b.globSets, from.globs[in])
	}
	set := from.globs[in]
	set.globs = append(set.globs, globEdge{keys(squeezeStars(glob))[in], to})
}
