package gitview

import (
	"bytes"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/denyfs/denyfs/internal/git/gitfiles"
	"github.com/denyfs/denyfs/internal/git/objects"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

const (
	// maxHashed bounds the file that is compared with its entry. A larger one counts as changed.
	maxHashed = 256 << 20
	// maxText bounds the file that is also compared as text.
	maxText = 1 << 20
)

// Committed reports whether a file's bytes are those that the host's index has for path, or had before the view replaced it.
// A link counts only if it leads to another env file, and then also if the view made it.
func (v *View) Committed(ctx context.Context, path string, s *tables.Subject) bool {
	switch {
	case s.Stat.IsSymlink():
		if text, err := v.source.Readlink(s.Path); err != nil || !v.LeadsToEnv(s.Path, text) {
			return false
		}
		if v.holdsAuthored(s) {
			return true
		}
	case !s.Stat.IsRegular() || s.Stat.Size > maxHashed:
		return false
	}
	for path, r := range v.indexes(ctx, path) {
		if r.err != nil {
			return false
		}
		if entry, tracked := r.index.Lookup(path); tracked {
			if !entry.IntentToAdd && v.matches(entry, s) && !v.isBrought(r.repo, entry) {
				return true
			}
			break
		}
	}
	orphan, ok := v.orphans.Get(path)
	return ok && v.matches(orphan, s)
}

// matches compares a file with an entry's blob, and with its size unless that is 0, as where git has not looked at the file.
func (v *View) matches(e gitfiles.Entry, s *tables.Subject) bool {
	if e.Size != 0 && int64(e.Size) != s.Stat.Size {
		return false
	}
	if s.Stat.Size > maxText {
		return objects.IsBlob(v.source.Tree, s, e.ID)
	}
	text, err := v.source.Bytes(s, maxText)
	isBlob := func(text []byte) bool { return objects.BlobID(len(e.ID), text) == e.ID }
	// git may have ended the lines with CRLF as it checked the file out.
	crlf := []byte("\r\n")
	return err == nil && (isBlob(text) || bytes.Contains(text, crlf) && isBlob(bytes.ReplaceAll(text, crlf, []byte("\n"))))
}

// keepOrphans remembers the env files of a repository whose index or .git file the view is deleting or replacing.
// rm -r or git reset would otherwise leave them behind as secrets.
// It widens nothing, since whoever can do that to an index could as well have kept it.
func (v *View) keepOrphans(ctx context.Context, r *Repo) {
	walk := v.places.Descent(r.top)
	for entry := range v.read(ctx, r).index.All() {
		p := walk.To(entry.Path)
		if row := p.Match(tables.Read, false).Deny; !row.SparesPublic() && !row.SparesMost() || entry.IntentToAdd || v.isBrought(r, entry) {
			continue
		}
		if _, had := v.orphans.Get(p.Path); had {
			// An entry that the file does not match must not displace one that it does.
			if st, err := v.source.Lstat(p.Path); err != nil || !v.matches(entry, v.source.Subject(p.Path, st)) {
				continue
			}
		}
		v.orphans.Put(p.Path, detached(entry))
	}
}

// LeadsToEnv reports whether a link names .env, or its own name, beside it or in a folder above, as monorepos share one.
// Such a link is no secret. Any other could lead what a person later saves there into a file that can be read.
// Its folder can be moved up or down, so the name must also be denied at the project root and above it.
func (v *View) LeadsToEnv(link, text string) bool {
	climb, name := path.Split(strings.TrimPrefix(text, "./"))
	if strings.ReplaceAll(climb, "../", "") != "" || name != ".env" && name != path.Base(link) {
		return false
	}
	project := v.places.Project
	return !slices.ContainsFunc([]string{path.Join(link, "..", text), host.Join(project, name), path.Join(project, "..", name)}, func(target string) bool {
		p := v.places.ByName(target)
		return p.Scope.Shown && p.Match(tables.Read, false).Deny == nil
	})
}
