package homeview

import (
	"context"
	"path"
	"slices"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// views knows folders by identity: those on a home's chain, and those in the head of a deny row.
type views struct {
	disk       *disk
	top        *knownFolder
	byIdentity map[tables.Identity][]*knownFolder
}

// knownFolder is a canonical path, in a tree of such.
type knownFolder struct {
	children map[string]*knownFolder
	cursor   tables.Cursor
	// view is the cursor for a folder that is found to be this one.
	view tables.Cursor
	// head is the folder's path, if it is known only for being in a head.
	head string
}

func newViews(d *disk, compiled *tables.Tables, project string, heads map[string]tables.Identity, chains ...map[string]tables.Identity) *views {
	v := &views{disk: d, top: &knownFolder{cursor: compiled.Root()}, byIdentity: map[tables.Identity][]*knownFolder{}}
	for i, identities := range append([]map[string]tables.Identity{heads}, chains...) {
		for at, id := range identities {
			folder := v.top.ensure(at)
			folder.head = ""
			if i == 0 {
				folder.head = at
			}
			// The rows for any depth are left to the path as spelled. In a view from outside
			// the project they would match the names of the folders that a home lies in.
			folder.view = folder.cursor
			if !host.Holds(project, at) {
				folder.view = folder.cursor.Anchored()
			}
			if !slices.Contains(v.byIdentity[id], folder) {
				v.byIdentity[id] = append(v.byIdentity[id], folder)
			}
		}
	}
	return v
}

// left reports whether the folder id is known to be at a head no longer. Until the next placing, a head's folder
// that was renamed, or a new one that was given its inode number, would otherwise pass for a bind mount of the head.
func (v *views) left(known *knownFolder, id tables.Identity) bool {
	if known.head == "" {
		return false
	}
	entry, err := v.disk.look(context.Background(), known.head, headPatience)
	return host.Absent(err) || err == nil && entry.Folder != id
}

// ensure returns the folder at an absolute path, counted from f.
func (f *knownFolder) ensure(at string) *knownFolder {
	if at == "/" {
		return f
	}
	parent, name := f.ensure(path.Dir(at)), path.Base(at)
	if parent.children == nil {
		parent.children = map[string]*knownFolder{}
	}
	if parent.children[name] == nil {
		parent.children[name] = &knownFolder{cursor: parent.cursor.Step(name)}
	}
	return parent.children[name]
}

// child returns nil once a path has left the known folders.
func (f *knownFolder) child(name string) *knownFolder {
	if f == nil {
		return nil
	}
	return f.children[name]
}
