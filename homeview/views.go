package homeview

import (
	"path"
	"slices"

	"github.com/denyfs/denyfs/tables"
)

// views knows folders by identity: those on a home's chain, and those in the head of a deny row.
type views struct {
	top        *knownFolder
	byIdentity map[tables.Identity][]*knownFolder
}

// knownFolder is a canonical path, in a tree of such.
type knownFolder struct {
	children map[string]*knownFolder
	cursor   tables.Cursor
	// view is the cursor for a folder that is found to be this one.
	view tables.Cursor
}

func newViews(compiled *tables.Tables, project string, known ...map[string]tables.Identity) *views {
	v := &views{top: &knownFolder{cursor: compiled.Root()}, byIdentity: map[tables.Identity][]*knownFolder{}}
	for _, identities := range known {
		for at, id := range identities {
			folder := v.top.make(at)
			// The rows for any depth are left to the path as spelled. In a view from outside
			// the project they would match the names of the folders that a home lies in.
			folder.view = folder.cursor
			if !holds(project, at) {
				folder.view = folder.cursor.Anchored()
			}
			if !slices.Contains(v.byIdentity[id], folder) {
				v.byIdentity[id] = append(v.byIdentity[id], folder)
			}
		}
	}
	return v
}

// make returns the folder at an absolute path, counted from f.
func (f *knownFolder) make(at string) *knownFolder {
	if at == "/" {
		return f
	}
	parent, name := f.make(path.Dir(at)), path.Base(at)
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
