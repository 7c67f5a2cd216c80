package gitview

import (
	"context"
	"path"
	"strings"

	"github.com/denyfs/denyfs/internal/git/gitnames"
)

// So few files are looked up one by one sooner than their folders could be listed.
const fewInIndex, fewInFolder = 1000, 7

// FoldersAhead is for the opening of a file, which may be an index. The first time that the caller
// will go on to sweep its work tree, it returns the folders that are worth listing first, from the top down.
func (v *View) FoldersAhead(ctx context.Context, file string, callersSweep func() gitnames.Sweep) (folders []string) {
	if !strings.HasSuffix(file, "/index") {
		return nil
	}
	r := v.RepoOf(ctx, file)
	if r == nil || r.swept.Load() || !v.places.Serves(r.top) {
		return nil
	}
	index := v.read(ctx, r).index
	if index == nil || index.Len() <= fewInIndex {
		return nil
	}
	sweep := callersSweep()
	if sweep == gitnames.NoSweep || r.swept.Swap(true) {
		return nil
	}
	tally := folderTally{names: map[string]int{".": 0}, order: []string{"."}}
	for entry := range index.All() {
		if expected(entry) {
			tally.add(entry.Path)
		}
	}
	for _, folder := range tally.order {
		if sweep == gitnames.ListsFolders || tally.names[folder] > fewInFolder {
			folders = append(folders, path.Join(r.top, folder))
		}
	}
	return folders
}

// folderTally counts the names in each folder.
type folderTally struct {
	names map[string]int
	order []string
}

func (t *folderTally) add(entry string) {
	folder := path.Dir(entry)
	if _, known := t.names[folder]; !known {
		t.add(folder)
		t.order = append(t.order, folder)
	}
	t.names[folder]++
}
