package gitview

import (
	"bytes"
	"context"
	"encoding/hex"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/git/gitfiles"
	"github.com/denyfs/denyfs/internal/git/objects"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/internal/ledger"
	"github.com/denyfs/denyfs/tables"
)

// A tracked env file that the host has edited reads as its committed bytes. An agent that could choose the entry could so
// read any blob, withheld or not. So the ledger is told of each entry that a view brings, before the index has it.

// HostsBytes returns what the host's index had for the env file at a path, or nil.
func (v *View) HostsBytes(ctx context.Context, file string) []byte {
	r, rel := v.innermost(ctx, file)
	if r == nil || v.config.Ledger == nil {
		return nil
	}
	index := v.read(ctx, r).index
	if index == nil {
		return nil
	}
	entry, tracked := index.Lookup(rel)
	gitDir, err := v.source.Lstat(r.gitDir)
	if !tracked || !isEnvEntry(entry) || err != nil {
		return nil
	}
	id, known := objects.ParseID(v.config.Ledger.Read(gitDir).HostsID(ledgerEntry(entry)))
	if !known {
		return nil
	}
	// What a filter such as git-crypt has stored is of no use to a loader.
	if text, err := v.ownBlob(ctx, r, id); err == nil && len(text) <= maxText && !bytes.ContainsRune(text, 0) {
		return append([]byte{}, text...)
	}
	return nil
}

func (v *View) innermost(ctx context.Context, file string) (r *Repo, rel string) {
	for top := file; top != "/"; {
		top, _ = host.Split(top)
		if r, err := v.repoAt(ctx, top); r != nil || err != nil {
			rel, _ = host.Below(top, file)
			return r, rel
		}
	}
	return nil, ""
}

// ownBlob follows no pointer but the project's own. An agent can make a repository that borrows another's objects.
func (v *View) ownBlob(ctx context.Context, r *Repo, id objects.ID) ([]byte, error) {
	switch {
	case r.pointer == nil:
		return objects.ReadBlob(v.source.Tree, []string{host.Join(r.gitDir, "objects")}, id)
	case host.Holds(r.top, v.places.Project) && !host.Holds(r.top, r.gitDir):
		return v.config.Finder.Blob(ctx, r.gitDir, id)
	}
	return nil, objects.ErrMissing
}

// isEnvEntry goes by no rule, since the rules can change before the entry is used.
func isEnvEntry(e gitfiles.Entry) bool {
	name := strings.ToLower(path.Base(e.Path))
	isEnv := strings.Contains(name, ".env") || strings.HasPrefix(name, ".dev.vars") || name == ".flaskenv"
	return isEnv && e.Mode&unix.S_IFMT == unix.S_IFREG && e.Stage == 0 && !e.IntentToAdd
}

func ledgerEntry(e gitfiles.Entry) ledger.Entry {
	return ledger.Entry{Path: hex.EncodeToString([]byte(e.Path)), ID: e.ID.String()}
}

// IsIndexName reports whether a file of this name can be an index, or a part of one.
func IsIndexName(name string) bool { return name == "index" || strings.HasPrefix(name, "sharedindex.") }

// ChangingIndex is for a write to such a file, which must be refused if this fails. incoming is the file that is to take its place, if any.
func (v *View) ChangingIndex(ctx context.Context, file string, incoming *tables.Subject) error {
	folder, name := host.Split(file)
	if v.config.Ledger == nil || !v.mayBeGitDir(folder) {
		return nil
	}
	gitDir, err := v.source.Lstat(folder)
	if err != nil {
		return err
	}
	var change ledger.Change
	r := v.RepoOf(ctx, host.Join(folder, "index"))
	if r != nil {
		change.Before = envEntries(v.read(ctx, r).index, nil)
	}
	var next reading
	if name == "index" && incoming != nil && incoming.Stat.IsRegular() && incoming.Stat.Nlink == 1 && !incoming.File.Writing() {
		next.parse(v.source.Tree, incoming.Path, incoming.Stat)
	}
	change.Unseen = next.index == nil
	change.After = envEntries(next.index, func(e gitfiles.Entry) bool {
		return r != nil && !slices.Contains(change.Before, ledgerEntry(e)) && v.isOnDisk(r, e)
	})
	return v.config.Ledger.Note(gitDir, change)
}

// mayBeGitDir does not go by the folder's name, which it may have lost for a while.
func (v *View) mayBeGitDir(folder string) bool {
	return slices.ContainsFunc([]string{"HEAD", "objects", "commondir"}, func(name string) bool {
		_, err := v.source.Lstat(host.Join(folder, name))
		return !host.Absent(err)
	})
}

// isOnDisk is true of an entry that releases nothing, as its file holds those very bytes.
func (v *View) isOnDisk(r *Repo, e gitfiles.Entry) bool {
	text, err := v.source.ReadFile(host.Join(r.top, e.Path), maxText)
	return err == nil && e.ID.Names(text)
}

func envEntries(index *gitfiles.Index, skip func(gitfiles.Entry) bool) (all []ledger.Entry) {
	if index == nil {
		return nil
	}
	for e := range index.All() {
		if isEnvEntry(e) && (skip == nil || !skip(e)) {
			all = append(all, ledgerEntry(e))
		}
	}
	return all
}
