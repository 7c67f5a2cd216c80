package revisions

import (
	"strings"

	"github.com/denyfs/denyfs/internal/git/gitfiles"
	"github.com/denyfs/denyfs/internal/git/objects"
	"github.com/denyfs/denyfs/internal/host"
)

const (
	// maxTargets bounds the refs that are listed, and maxRefFiles the files and folders that are opened for that.
	maxTargets  = 1_000_000
	maxRefFiles = 100_000
)

// Targets returns the ids that the repository's shared refs have. Some may be ones that they no longer do.
func (r *Reader) Targets() (ids []objects.ID) {
	take := func(_, value string) bool {
		if id, ok := objects.ParseID(strings.TrimSpace(value)); ok && len(ids) < maxTargets {
			ids = append(ids, id)
		}
		return len(ids) < maxTargets
	}
	// The loose refs come first, since git packs one before it removes it.
	folders := objects.Open(r.tree, r.commonDir)
	for i, paths := 0, []string{"refs"}; i < min(len(paths), maxRefFiles); i++ {
		if value, err := r.tree.ReadFile(host.Join(r.commonDir, paths[i]), gitfiles.MaxPointerSize); err == nil {
			take(paths[i], string(value))
		} else if len(paths) < maxRefFiles {
			names, _ := folders.Names(paths[i])
			for _, name := range names {
				paths = append(paths, paths[i]+"/"+name)
			}
		}
	}
	packed, _ := r.tree.ReadFile(r.commonDir+"/packed-refs", maxRefFile) // There need be none.
	for line := range strings.Lines(string(packed)) {
		value, name, _ := strings.Cut(line, " ")
		take(name, value)
	}
	list, _ := r.tree.ReadFile(r.commonDir+"/reftable/tables.list", gitfiles.MaxPointerSize)
	for table := range strings.FieldsSeq(string(list)) {
		data, _ := r.tree.ReadFile(host.Join(r.commonDir+"/reftable", table), maxRefFile)
		_ = gitfiles.ReftableRefs(data, take) // What comes before the damage will do.
	}
	return ids
}
