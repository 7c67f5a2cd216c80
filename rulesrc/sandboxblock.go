package rulesrc

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/internal/unseen"
	"github.com/denyfs/denyfs/tables"
)

// sandboxPath is an entry of a list in Claude Code's "sandbox" block.
// There /p is absolute, and any p that does not start with / or ~ starts at the file's own folder.
type sandboxPath struct {
	at *hujson.Value
	// list is the key that it stands under.
	list, written string
	face          tables.Face
	// reopens marks an entry of allowRead, which takes a path out of the wider entries of its own file.
	reopens bool
	// path is absolute, and may hold globs.
	path string
}

// readSandbox reads the "sandbox" block. It counts whether or not the file enables it, since another file may.
func (p *parser) readSandbox(block *hujson.Value) error {
	filesystem, credentials := memberOf(block, "filesystem"), memberOf(block, "credentials")
	var reads, others []sandboxPath
	for _, list := range []struct {
		in   *hujson.Value
		like sandboxPath
		into *[]sandboxPath
	}{
		{filesystem, sandboxPath{list: "denyRead"}, &reads},
		{filesystem, sandboxPath{list: "allowRead", reopens: true}, &reads},
		{filesystem, sandboxPath{list: "denyWrite", face: tables.Write}, &others},
		{filesystem, sandboxPath{list: "deny"}, &others},
		{credentials, sandboxPath{list: "files"}, &others},
	} {
		err := p.eachName(list.in, list.like.list, "path", func(at *hujson.Value, written string) {
			entry := list.like
			entry.at, entry.written, entry.path = at, written, p.absolute(written)
			*list.into = append(*list.into, entry)
		})
		if err != nil && !list.like.reopens {
			return err
		}
	}
	// The longer path wins, and a negation applies to the rows before it. Nothing reopens what a glob denies.
	slices.SortStableFunc(reads, func(a, b sandboxPath) int { return cmp.Compare(a.depth(), b.depth()) })
	for _, entry := range slices.Concat(reads, others) {
		if err := p.addSandboxPath(entry); err != nil {
			return err
		}
	}
	return p.eachName(credentials, "envVars", "name", func(_ *hujson.Value, name string) { p.secretVariables = append(p.secretVariables, name) })
}

// eachName reads the list at a key of parent, if there is one. An entry is a string, or an object with one at field.
func (p *parser) eachName(parent *hujson.Value, key, field string, take func(at *hujson.Value, name string)) error {
	value := memberOf(parent, key)
	if value == nil {
		return nil
	}
	list, ok := value.Value.(*hujson.Array)
	if !ok {
		return p.errorf(value, "%q is not a list: put its entries in [ ]", key)
	}
	for i := range list.Elements {
		at := &list.Elements[i]
		name, _ := stringOf(cmp.Or(memberOf(at, field), at))
		p.rows++
		switch name = unseen.Trim(name); {
		case p.rows > tables.MaxRows:
			return p.errorAt(at.StartOffset, errTooManyRows)
		case name == "":
			return p.errorf(at, `an entry of %q names nothing: write {%q: "…"}, or remove it`, key, field)
		case undecoded(name):
			return p.errorf(at, "entry %.80q: %w", name, errNotUnicode)
		}
		take(at, name)
	}
	return nil
}

// absolute returns the path that an entry names, less a final /**.
func (p *parser) absolute(written string) string {
	switch first, rest, _ := strings.Cut(strings.TrimSuffix(written, "/**"), "/"); first {
	case "":
		return filepath.Join("/", rest)
	case "~":
		return filepath.Join("/", p.home, rest)
	default:
		return filepath.Join(cmp.Or(p.slash, p.project.canonical), first, rest)
	}
}

func (s sandboxPath) depth() int {
	if !s.reopens && strings.ContainsAny(strings.TrimSuffix(s.written, "/**"), "*?[{") {
		return tables.MaxPatternBytes
	}
	return strings.Count(strings.TrimSuffix(s.path, "/"), "/")
}

// pattern spells the entry as a rule does.
func (s sandboxPath) pattern() string {
	if host.Holds("~", s.written) {
		return s.written
	}
	if strings.HasPrefix(s.written, "/") {
		return "//" + strings.TrimLeft(s.written, "/")
	}
	return "/" + strings.TrimPrefix(s.written, "./")
}

func (p *parser) addSandboxPath(s sandboxPath) error {
	from := tables.Origin{Source: p.source(s.at.StartOffset), File: p.scope + "\x00sandbox", Slash: p.slash, Kind: p.kind, InProject: p.inProject}
	if p.kind == tables.ForTools {
		from.Kind = tables.ForSandbox
	}
	label := fmt.Sprintf("%s(%s)", s.list, s.written)
	if !s.reopens && p.home != "" && host.Holds(s.path, p.home) {
		p.leaveOut(tables.Deny, label, from.Source, wholeHome)
		return nil
	}
	patterns := []string{s.pattern()}
	if s.reopens {
		patterns[0] = "!" + patterns[0]
	} else if s.list == "denyRead" && s.path != p.project.canonical && host.Holds(s.path, p.project.canonical) {
		// Claude Code's sandbox always shows the folder that it works in.
		patterns = append(patterns, "!/"+tables.QuoteGlob(p.project.canonical))
	}
	for _, pattern := range patterns {
		row, err := tables.ParsePattern(s.face, pattern, label, from)
		if err != nil {
			return p.errorAt(s.at.StartOffset, err)
		}
		p.entries = append(p.entries, entry{row, from})
		p.addInProject(row, from)
		label = "allowRead(" + p.project.canonical + ")"
	}
	return nil
}
