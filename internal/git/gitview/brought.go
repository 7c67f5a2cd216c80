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
	"github.com/denyfs/denyfs/internal/places"
	"github.com/denyfs/denyfs/tables"
)

// The built-in rows spare what git has, and an edited env file reads as its committed bytes. An agent that could choose
// such a file's entry could so read the file, or any blob. So the ledger is told of each one that a view brings.

// HostTracks reports whether the host's index has, or had, an entry for a path that a built-in row covers.
func (v *View) HostTracks(ctx context.Context, file string) bool {
	r, entry, tracked := v.entryOf(ctx, file)
	return tracked && v.hostsID(r, entry) != ""
}

// entryOf returns a file's entry in the innermost repository around it.
func (v *View) entryOf(ctx context.Context, file string) (_ *Repo, entry gitfiles.Entry, tracked bool) {
	rel, r := v.innermost(ctx, file)
	entry, tracked = r.index.Lookup(rel)
	return r.repo, entry, tracked
}

// hostsID returns the id that the host's index had at an entry's path, or "". With no ledger, that is the entry's own.
func (v *View) hostsID(r *Repo, e gitfiles.Entry) objects.ID {
	if v.config.Ledger == nil {
		return e.ID
	}
	gitDir, err := v.source.Lstat(r.gitDir)
	if err != nil {
		return ""
	}
	record := v.config.Ledger.Read(gitDir)
	// The host may have come to the same entry by itself, as by a pull. It has then written those bytes.
	if brought := record.BroughtAt(ledgerEntry(e)); !brought.IsZero() {
		if s := v.fileOf(r, e); s != nil && s.Stat.Mtime.After(brought) && s.Stat.Ctime.After(brought) {
			return e.ID
		}
	}
	id, _ := objects.ParseID(record.HostsID(ledgerEntry(e)))
	return id
}

// fileOf returns an entry's file if that has the entry's bytes, or else nil.
func (v *View) fileOf(r *Repo, e gitfiles.Entry) *tables.Subject {
	file := host.Join(r.top, e.Path)
	st, err := v.source.Lstat(file)
	if err != nil {
		return nil
	}
	if s := v.source.Subject(file, st); v.matches(gitfiles.Entry{ID: e.ID}, s) {
		return s
	}
	return nil
}

// isBrought reports whether a file's entry is one that can release something, and is not known to be the host's.
func (v *View) isBrought(r *Repo, e gitfiles.Entry) bool {
	p := v.places.ByName(host.Join(r.top, e.Path))
	return canRelease(&p) && v.hostsID(r, e) != e.ID
}

// canRelease goes by an env file's name too, since the rules can change before the entry is used.
func canRelease(p *places.Place) bool {
	row := p.Match(tables.Read, false).Deny
	return row != nil && row.Kind() == tables.BuiltIn || IsEnvName(p.Path)
}

// IsEnvName reports whether a file is named like an env file, whatever the rows say.
func IsEnvName(file string) bool { return strings.HasPrefix(strings.ToLower(path.Base(file)), ".env") }

func ledgerEntry(e gitfiles.Entry) ledger.Entry {
	return ledger.Entry{Path: hex.EncodeToString([]byte(e.Path)), ID: e.ID.String()}
}

// IsIndexName reports whether a file of this name can be an index, or a part of one.
func IsIndexName(name string) bool { return name == "index" || strings.HasPrefix(name, "sharedindex.") }

// ChangingIndex is for a write to such a file, which must be refused if this fails. incoming is the file that is to take its place, if any.
func (v *View) ChangingIndex(ctx context.Context, file, incoming *tables.Subject) error {
	folder, name := host.Split(file.Path)
	if v.config.Ledger == nil || !v.mayBeGitDir(folder) {
		return nil
	}
	gitDir, err := v.source.Lstat(folder)
	if err != nil {
		return err
	}
	r := v.repoWith(ctx, folder)
	last := v.read(ctx, r)
	var next *gitfiles.Index
	if incoming != nil && incoming.Stat.IsRegular() && incoming.Stat.Nlink == 1 && !incoming.File.Writing() {
		if name != "index" && file.Stat == nil && last.err == nil {
			return nil // No index has this part yet.
		}
		if name == "index" {
			next = v.indexIn(incoming)
		}
	}
	if next == nil {
		return v.config.Ledger.Note(gitDir, ledger.Change{Before: v.releasing(r, last.index), Unseen: true})
	}
	return v.config.Ledger.Note(gitDir, v.compare(ctx, r, last.index, next))
}

// mayBeGitDir does not go by the folder's name, which it may have lost for a while.
func (v *View) mayBeGitDir(folder string) bool {
	return slices.ContainsFunc([]string{"HEAD", "objects", "commondir"}, func(name string) bool {
		_, err := v.source.Lstat(host.Join(folder, name))
		return !host.Absent(err)
	})
}

// repoWith returns the repository of a git folder. If its work tree is unknown, the folder above stands for that.
func (v *View) repoWith(ctx context.Context, gitDir string) *Repo {
	r := v.RepoOf(ctx, host.Join(gitDir, "index"))
	if r == nil {
		if dotGit, err := v.config.Finder.NamedDotGit(gitDir); err == nil {
			r = v.RepoOf(ctx, path.Clean(dotGit))
		}
	}
	if r == nil || r.gitDir != gitDir {
		return &Repo{top: path.Dir(gitDir), gitDir: gitDir}
	}
	return r
}

// releasing returns every entry that can release something.
func (v *View) releasing(r *Repo, index *gitfiles.Index) (all []ledger.Entry) {
	walk := v.places.Descent(r.top)
	for e := range index.All() {
		if p := walk.To(e.Path); canRelease(&p) {
			all = append(all, ledgerEntry(e))
		}
	}
	return all
}

// compare returns the new entries that can release something, and those that they replace.
func (v *View) compare(ctx context.Context, r *Repo, last, next *gitfiles.Index) (c ledger.Change) {
	walk := v.places.Descent(r.top)
	for e := range next.ChangedSince(last) {
		old, had := last.Lookup(e.Path)
		if had && old.ID == e.ID {
			continue
		}
		if p := walk.To(e.Path); !canRelease(&p) || v.isKnown(ctx, r, last, e) {
			continue
		}
		c.After = append(c.After, ledgerEntry(e))
		if had {
			c.Before = append(c.Before, ledgerEntry(old))
		}
	}
	return c
}

// isKnown reports whether a new entry is for the bytes in its file, and the view has written those or could read them.
func (v *View) isKnown(ctx context.Context, r *Repo, last *gitfiles.Index, e gitfiles.Entry) bool {
	s := v.fileOf(r, e)
	return s != nil && (v.Authored(s) || v.Committed(ctx, s.Path, s) || v.wasMoved(r, last, e))
}

// wasMoved reports whether the host's index has the same file in another folder, which it has left, as after git mv.
func (v *View) wasMoved(r *Repo, last *gitfiles.Index, e gitfiles.Entry) bool {
	for old := range last.All() {
		if old.ID == e.ID && path.Base(old.Path) == path.Base(e.Path) && v.hostsID(r, old) == old.ID {
			if _, err := v.source.Lstat(host.Join(r.top, old.Path)); host.Absent(err) {
				return true
			}
		}
	}
	return false
}

// HostsText returns what the host's index had for a file that a built-in row covers, or nil.
func (v *View) HostsText(ctx context.Context, file string) []byte {
	r, entry, tracked := v.entryOf(ctx, file)
	if !tracked || v.config.Ledger == nil || entry.Mode&unix.S_IFMT != unix.S_IFREG || entry.Stage != 0 || entry.IntentToAdd {
		return nil
	}
	id := v.hostsID(r, entry)
	if id == "" {
		return nil
	}
	// What a filter such as git-crypt has stored is of no use to a loader.
	if text, err := v.ownBlob(ctx, r, id); err == nil && len(text) <= maxText && !bytes.ContainsRune(text, 0) {
		return append([]byte{}, text...)
	}
	return nil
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
