// Package revisions finds commits by their names, and files in commits.
//
// The agent can write all that it reads, so no answer may widen access. What cannot be read is simply not found.
package revisions

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/denyfs/denyfs/internal/git/objects"
	"github.com/denyfs/denyfs/internal/git/repos"
	"github.com/denyfs/denyfs/internal/host"
)

// The bounds of one search for a merge base: the commits that it reads, and the parents that it follows from each.
const (
	maxWalked  = 20_000
	maxParents = 64
)

// A Reader is for one repository and one goroutine. It must be closed.
type Reader struct {
	ctx               context.Context
	finder            *repos.Finder
	tree              *host.Tree
	gitDir, commonDir string
	stores            []*objects.Store
	// folders has the entries of the trees that have been read, by name.
	folders map[objects.ID]map[string]objects.ID
}

// Open returns a reader of the repository that a git folder belongs to.
func Open(ctx context.Context, finder *repos.Finder, gitDir string) *Reader {
	commonDir, err := finder.CommonDir(ctx, gitDir)
	if err != nil {
		commonDir = gitDir
	}
	return &Reader{ctx: ctx, finder: finder, tree: finder.Source.Tree, gitDir: gitDir, commonDir: commonDir, folders: map[objects.ID]map[string]objects.ID{}}
}

// Close closes the files that the reader has opened.
func (r *Reader) Close() {
	for _, store := range r.stores {
		store.Rest()
	}
}

func (r *Reader) open() []*objects.Store {
	if r.stores == nil {
		folders, _ := r.finder.Stores(r.ctx, host.Join(r.commonDir, "objects"))
		for _, folder := range folders {
			store := objects.Open(r.tree, folder)
			_, _ = store.ListPacks() // The loose objects can still be read.
			r.stores = append(r.stores, store)
		}
	}
	return r.stores
}

func (r *Reader) read(id objects.ID) (objects.Kind, []byte) {
	if id == "" {
		return 0, nil
	}
	for _, store := range r.open() {
		if kind, data, err := store.Read(id); err == nil {
			return kind, data
		}
	}
	return 0, nil
}

// peel returns the commit that an id names, through any tags, or "".
func (r *Reader) peel(id objects.ID) objects.ID {
	for range maxHops {
		kind, data := r.read(id)
		if kind == objects.Commit {
			return id
		}
		links := objects.Links(data)
		if kind != objects.Tag || len(links) == 0 {
			break
		}
		id = links[0]
	}
	return ""
}

type commit struct {
	// links are the tree, then the parents.
	links []objects.ID
	time  int64
}

func (r *Reader) commit(id objects.ID) (c commit) {
	kind, data := r.read(id)
	if kind != objects.Commit {
		return c
	}
	_, rest, _ := bytes.Cut(data, []byte("\ncommitter "))
	line, _, _ := bytes.Cut(rest, []byte("\n"))
	if words := bytes.Fields(line); len(words) >= 2 {
		c.time, _ = strconv.ParseInt(string(words[len(words)-2]), 10, 64) // The time only orders a search.
	}
	c.links = objects.Links(data)
	return c
}

// parent counts from 1. Number 0 is the commit's tree.
func (r *Reader) parent(id objects.ID, number int) objects.ID {
	if links := r.commit(id).links; number < len(links) {
		return links[number]
	}
	return ""
}

// FileAt returns the id that a commit has at a path, or "".
func (r *Reader) FileAt(commit objects.ID, path string) objects.ID {
	id := r.parent(commit, 0)
	for name := range strings.SplitSeq(path, "/") {
		id = r.folder(id)[name]
	}
	return id
}

func (r *Reader) folder(id objects.ID) map[string]objects.ID {
	entries, known := r.folders[id]
	if known {
		return entries
	}
	entries = map[string]objects.ID{}
	if kind, data := r.read(id); kind == objects.Tree {
		for entry, ok := objects.FirstEntry(data, len(id)); ok; entry, ok = objects.FirstEntry(data, len(id)) {
			entries[string(entry.Name)], data = objects.ID(entry.ID), data[len(entry.Raw):]
		}
	}
	r.folders[id] = entries
	return entries
}

// MergeBase returns a latest commit that both others descend from, or "".
func (r *Reader) MergeBase(a, b objects.ID) objects.ID {
	// Marks flow from each commit to its parents, the newest commit's first. What lies below a common one is of no use.
	const fromA, fromB, below = 1, 2, 4
	type waiting struct {
		id objects.ID
		commit
	}
	var (
		marks  = map[objects.ID]int{}
		queue  []waiting // oldest first
		common []objects.ID
	)
	mark := func(id objects.ID, with int) {
		if marks[id]&with != with {
			marks[id] |= with
			next := waiting{id, r.commit(id)}
			at, _ := slices.BinarySearchFunc(queue, next.time, func(w waiting, time int64) int { return cmp.Compare(w.time, time) })
			queue = slices.Insert(queue, at, next)
		}
	}
	mark(a, fromA)
	mark(b, fromB)
	useful := func(id objects.ID) bool { return marks[id]&below == 0 }
	for len(marks) < maxWalked && len(queue) > 0 {
		// Where times are equal, the first that is found may lie below the second.
		common = slices.DeleteFunc(common, func(id objects.ID) bool { return !useful(id) })
		if len(common) < 2 && !slices.ContainsFunc(queue, func(w waiting) bool { return useful(w.id) }) {
			break
		}
		next := queue[len(queue)-1]
		queue = queue[:len(queue)-1]
		with := marks[next.id]
		if with == fromA|fromB {
			common, with = append(common, next.id), with|below
		}
		for _, parent := range next.links[min(1, len(next.links)):min(maxParents, len(next.links))] {
			mark(parent, with)
		}
	}
	if i := slices.IndexFunc(common, useful); i >= 0 {
		return common[i]
	}
	return ""
}
