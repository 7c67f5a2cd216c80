package tables

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Anchor is what a pattern starts from.
type Anchor uint8

// The anchors.
const (
	AnyDepth Anchor = iota // every folder, counted from the project root for a path inside it
	AtRoot                 // the filesystem root
	AtHome                 // each home
	AtFolder               // Pattern.Folder, or the project root if that is empty
)

// Pattern is one reading of a row: an anchor, a literal head, and the globs that follow.
type Pattern struct {
	Anchor Anchor
	Folder string
	// Head is the segments before the first glob, as a clean relative path. It may be empty, or start with "..".
	Head string
	// MaybeRooted marks a pattern like /home/me/x, whose writer may have meant the filesystem root.
	MaybeRooted bool

	tail     []segment // starts with a glob, and never ends in **
	segments int       // how many were written
	open     bool      // a final ** was dropped
	slashed  bool      // it was written with a final /
}

// Tail returns the globs that follow the head, or "" if the head is the whole pattern.
// A final /** is not among them, since every row covers what lies below.
func (p *Pattern) Tail() string {
	texts := make([]string, len(p.tail))
	for i, s := range p.tail {
		texts[i] = s.text
	}
	return strings.Join(texts, "/")
}

// endsInLiteral reports whether the last segment that was written is a plain name.
func (p *Pattern) endsInLiteral() bool {
	return !p.open && (len(p.tail) == 0 || !p.tail[len(p.tail)-1].glob)
}

// segment is a name, or a valid glob for one.
type segment struct {
	text string
	glob bool
}

var anyFolders = segment{"**", true}

// segmentOf reads text as a glob if it is a valid one.
func segmentOf(text string) segment {
	if name, ok := unescape(text); ok {
		return segment{text: name}
	}
	return segment{text, doublestar.ValidatePattern(text)}
}

// spelledSegmentOf takes braces and backslashes as parts of a name.
func spelledSegmentOf(text string) segment {
	if strings.ContainsAny(text, `{}\`) {
		return segment{text: text}
	}
	return segmentOf(text)
}

// patterns returns every reading of the row.
func (r *Row) patterns() []Pattern {
	switch {
	case r.syntax == literalSyntax:
		return []Pattern{{Anchor: AtRoot, Head: strings.TrimPrefix(r.text, "/")}}
	case r.syntax == ignoreSyntax:
		return []Pattern{r.ignorePattern()}
	case !r.Guards(), r.Group != "":
		return r.readings(r.text)
	}
	var all []Pattern
	for _, text := range spellings(r.text) {
		all = append(all, r.readings(text)...)
	}
	return all
}

// readings returns the patterns of one spelling.
func (r *Row) readings(text string) []Pattern {
	valid := doublestar.ValidatePattern(text)
	spans := valid && bracesSpanSegments(text)
	globs := []string{text}
	if spans {
		globs = expandBraces(text)
	}
	var all []Pattern
	for _, glob := range globs {
		if glob != "" && valid {
			all = append(all, r.anchored(splitGlob(glob), segmentOf))
		}
	}
	// The tables try a glob for one name as that name too. These are the spellings which that would miss.
	if !valid || r.Guards() && (spans || strings.Contains(text, `\`) || hasSlashInClass(text)) {
		all = append(all, r.anchored(strings.Split(text, "/"), spelledSegmentOf))
	}
	return all
}

func hasSlashInClass(glob string) bool {
	return strings.Contains(glob, "[") && len(splitGlob(glob)) <= strings.Count(glob, "/")
}

// anchored reads the anchor off the front of a pattern's names.
func (r *Row) anchored(names []string, read func(string) segment) Pattern {
	switch {
	case len(names) > 2 && names[0] == "" && names[1] == "":
		return newPattern(AtRoot, "", names, read)
	case names[0] == "":
		p := newPattern(AtFolder, r.slash, names, read)
		p.MaybeRooted = r.Effect != Allow && r.Group == "" && !r.translated && strings.Contains(p.Head, "/") && !strings.HasPrefix(p.Head, "../")
		return p
	case names[0] == "~":
		return newPattern(AtHome, "", names[1:], read)
	case floats(names):
		return newPattern(AnyDepth, "", names, read)
	}
	return newPattern(AtFolder, r.relative, names, read)
}

// floats reports whether a relative pattern holds at any depth: it starts with **, or is a single name.
func floats(names []string) bool {
	if names[0] == "**" {
		return true
	}
	names = slices.DeleteFunc(slices.Clone(names), isFiller)
	if len(names) == 0 || names[0] == ".." {
		return false
	}
	return names[0] == "**" || !slices.ContainsFunc(names[1:], func(name string) bool { return name != "**" })
}

func isFiller(name string) bool { return name == "" || name == "." }

func newPattern(anchor Anchor, folder string, names []string, read func(string) segment) Pattern {
	p := Pattern{Anchor: anchor, Folder: folder, segments: len(names), slashed: len(names) > 0 && names[len(names)-1] == ""}
	all := cleanSegments(names, read)
	if len(all) > 0 && all[len(all)-1] == anyFolders {
		all, p.open = all[:len(all)-1], true
	}
	// Any depth already means a leading **. Before several names it stays, and leaves them no head:
	// the first is a name that anyone may make a link at.
	if anchor == AnyDepth && len(all) == 2 && all[0] == anyFolders {
		all = all[1:]
	}
	var head []string
	for len(all) > 0 && !all[0].glob {
		head, all = append(head, all[0].text), all[1:]
	}
	p.Head = path.Join(head...)
	if len(all) > 0 {
		p.tail = all
	}
	return p
}

// cleanSegments reads names, dropping empty ones, ".", a repeated ** and what ".." undoes.
func cleanSegments(names []string, read func(string) segment) []segment {
	all := make([]segment, 0, len(names))
	for _, name := range names {
		next := read(name)
		var last segment
		if len(all) > 0 {
			last = all[len(all)-1]
		}
		switch {
		case isFiller(next.text), next == anyFolders && last == anyFolders:
		case next.text == ".." && last.text != "" && last.text != ".." && last != anyFolders:
			all = all[:len(all)-1]
		default:
			all = append(all, next)
		}
	}
	return all
}
