package gitview

import (
	"bytes"
	"context"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/git/objects"
	"github.com/denyfs/denyfs/internal/host"
)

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
