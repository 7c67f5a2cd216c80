package homeview

import (
	"cmp"
	"path"
	"strings"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// layout is rows with their anchors filled in, before any link is followed.
type layout struct {
	sites []site
	// The heads under the auxiliary home are apart, as they have a time limit of their own.
	heads, auxiliaryHeads headTree
}

// site is a pattern at one of its anchors.
type site struct {
	tables.Placed
	// node is the end of the head, if that is to be followed.
	node      *headNode
	auxiliary bool
	// ifExists, if set, is a path without which the site is not used.
	ifExists string
}

// viaAnywhere keeps a negation that is held anywhere to the rows that are held anywhere.
const viaAnywhere = "anywhere"

func (c *Config) layOut(rows []tables.Row, patterns [][]tables.Pattern, h homes) (*layout, error) {
	l := &layout{heads: newHeadTree(), auxiliaryHeads: newHeadTree(), sites: make([]site, 0, len(rows))}
	for i := range rows {
		for j := range patterns[i] {
			first := len(l.sites)
			c.anchor(l, tables.Placed{Row: &rows[i], Pattern: &patterns[i][j]}, h)
			l.addInWorktrees(l.sites[first:])
		}
		if len(l.heads)+len(l.auxiliaryHeads) > tables.MaxSegments {
			return nil, tables.TooManySegments(&rows[i])
		}
	}
	return l, nil
}

func (c *Config) anchor(l *layout, p tables.Placed, h homes) {
	head := p.Pattern.Head
	switch p.Pattern.Anchor {
	case tables.AtRoot:
		l.add(site{Placed: p}, "/", head)
	case tables.AtFolder:
		if folder := p.Pattern.Folder; path.Base(folder) == ".claude" && path.Dir(folder) == c.Home {
			c.anchorAtHomes(l, p, path.Join(".claude", head), h)
		} else {
			l.add(site{Placed: p}, cmp.Or(folder, c.Project), head)
		}
		if p.Pattern.MaybeRooted {
			l.add(site{Placed: p, ifExists: "/" + path.Join(strings.SplitN(head, "/", rootedDepth+1)[:rootedDepth]...)}, "/", head)
		}
	case tables.AtHome:
		c.anchorAtHomes(l, p, head, h)
	case tables.AnyDepth:
		p.Reach, p.Head = tables.FromAnyDepth, head
		s := site{Placed: p}
		// Of all the places where such a name may be, only the top of the project is watched for a link.
		if head != "" && p.Row.Effect != tables.Allow {
			s.node = l.heads.add(path.Join(c.Project, head))
		}
		l.keep(s, head)
	}
}

func (c *Config) anchorAtHomes(l *layout, p tables.Placed, head string, h homes) {
	for _, home := range h.declared.spellings() {
		l.add(site{Placed: p}, home, head)
	}
	if p.Row.Effect == tables.Allow {
		return
	}
	for _, home := range h.auxiliary.spellings() {
		l.add(site{Placed: p, auxiliary: true}, home, head)
	}
	// Such a folder is one or two names deep.
	names := strings.SplitN(head, "/", 3)
	for depth := 1; depth <= min(len(names), 2); depth++ {
		for _, folder := range c.ConfigFolders[strings.ToLower(path.Join(names[:depth]...))] {
			l.add(site{Placed: p}, folder, path.Join(names[depth:]...))
		}
	}
	if h.heldAnywhere() {
		for host.Holds("..", head) {
			_, head, _ = strings.Cut(head, "/")
		}
		p.Reach, p.Head, p.Via = tables.FromAnywhere, head, viaAnywhere
		l.sites = append(l.sites, site{Placed: p})
	}
}

// addInWorktrees repeats the sites that lie in a work tree in each of their row's worktrees inside it.
// A command can make a worktree, so a negation there applies only to the rows that were repeated with it.
func (l *layout) addInWorktrees(sites []site) {
	for _, s := range sites {
		for _, tree := range s.Row.Worktrees() {
			if head, ok := host.Below(tree.Outer, s.Head); ok && s.Reach == tables.FromRoot && !host.Holds(tree.Inner, s.Head) {
				repeated := site{Placed: s.Placed, ifExists: s.ifExists}
				repeated.Via = tree.Inner
				l.add(repeated, tree.Inner, head)
			}
		}
	}
}

// add puts a site's head under a folder. An allow row stays as it is spelled.
func (l *layout) add(s site, folder, head string) {
	s.Head = path.Join("/", folder, head)
	switch {
	case s.Row.Effect == tables.Allow:
	case s.auxiliary:
		s.node = l.auxiliaryHeads.add(s.Head)
	default:
		s.node = l.heads.add(s.Head)
	}
	l.keep(s, head)
}

func (l *layout) keep(s site, head string) {
	if s.node != nil && s.Row.NamesAnyCase() {
		s.node.markAnyCase(head)
	}
	l.sites = append(l.sites, s)
}
