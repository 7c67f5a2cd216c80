package rulesrc

import (
	"bytes"
	"context"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

const (
	// maxGitPlaces bounds the rows that git's configuration can add.
	maxGitPlaces = 256
	// userGitPatience is how long the start waits for the user's git configuration, which may include a file on a hung disk.
	userGitPatience = time.Second
)

// GitFinder returns the places from which git takes hooks and configuration for a project, by their absolute paths.
// It is given the canonical root, the mount point and the environment, and reads the user's own configuration only if global is set.
// [github.com/denyfs/denyfs/judge.FindGitPlaces] is one.
type GitFinder func(root, mountpoint string, env []string, global bool) []tables.GitPlace

// gitStore has every place that has been found so far. It forgets none, or making
// git's configuration unreadable for a moment would lift their rows.
// Its text has each place as one byte for the part, then the path, then a NUL.
type gitStore struct {
	name string
	find func(global bool) []tables.GitPlace
	// readUsers reads the user's configuration, if that is wanted, at its first call.
	readUsers func()
	polls     atomic.Int64
	// seen says that the file of its name has been there, if only with no place in it.
	seen atomic.Bool

	mu     sync.Mutex
	places []tables.GitPlace
	text   []byte
}

func (f *finder) addGitPlaces(c *Config) {
	if c.GitPlaces == nil || tables.IsOff(tables.GroupGit, c.NoBuiltin) && tables.IsOff(tables.GroupTokens, c.NoBuiltin) {
		return
	}
	root := f.project.canonical
	store := &gitStore{name: within(root, ".git/config"), readUsers: func() {}}
	store.find = func(global bool) []tables.GitPlace { return c.GitPlaces(root, c.Mountpoint, c.Env, global) }
	if !c.NoDiscover {
		store.readUsers = sync.OnceFunc(func() {
			reading := host.Start(func() ([]byte, error) { return store.add(store.find(true)), nil })
			_, _ = reading.Wait(context.Background(), userGitPatience) // A late answer still adds its places.
		})
	}
	parse := func(_ string, text []byte) (content, error) { return parseGitPlaces(text, c.NoBuiltin), nil }
	f.sources = append(f.sources, &source{store: store, parse: parse, optional: true})
}

func (g *gitStore) Name() string { return g.name }

func (g *gitStore) Read(context.Context) (Document, error) {
	g.readUsers()
	var found []tables.GitPlace
	poll := g.polls.Add(1)
	if poll%int64(placeEvery/pollEvery) == 1 { // This follows links, so it is as seldom as the placing of heads.
		found = g.find(false)
		if _, err := os.Lstat(g.name); err == nil {
			g.seen.Store(true)
		}
	}
	if text := g.add(found); text != nil || g.seen.Load() {
		return Document{Text: text}, nil
	}
	return Document{}, errNoFile
}

// add returns the text with the new places in it.
func (g *gitStore) add(found []tables.GitPlace) []byte {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, place := range found {
		if len(g.places) < maxGitPlaces && !slices.Contains(g.places, place) {
			g.places, g.text = append(g.places, place), slices.Concat(g.text, []byte{byte(place.Part)}, []byte(place.Path), []byte{0})
		}
	}
	return g.text
}

func parseGitPlaces(text []byte, off []string) (c content) {
	for place := range bytes.FieldsFuncSeq(text, func(r rune) bool { return r == 0 }) {
		rows := tables.GitPlace{Part: tables.GitPart(place[0]), Path: string(place[1:])}.Rows()
		c.addFixed(slices.DeleteFunc(rows, func(row tables.Row) bool { return tables.IsOff(row.Group, off) })...)
	}
	return c
}
