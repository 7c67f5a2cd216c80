package test

import (
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// fileState is all that a program can learn of one name.
type fileState struct {
	mode    os.FileMode
	links   uint64
	content string // a file's bytes, a link's text or a folder's names
	xattr   string
	own     ownState
}

// ownState is the part in which a copy differs from its original.
type ownState struct {
	inode        uint64
	size         int64
	mtime, ctime syscall.Timespec
}

func (f fileState) String() string {
	return fmt.Sprintf("%v, %d links, %s, xattr %q, %+v", f.mode, f.links, abridged(f.content), f.xattr, f.own)
}

func abridged(content string) string {
	if len(content) <= 60 {
		return fmt.Sprintf("%q", content)
	}
	return fmt.Sprintf("%q…%q (%d bytes)", content[:25], content[len(content)-25:], len(content))
}

const modelXattr = "user.model"

// tree has the state of a folder, as ".", and of everything below it.
type tree map[string]fileState

// survey reads the tree at root, less the names that hides is true of. Besides what each
// folder lists it tries all of modelNames, to find a name that answers but is not listed.
func survey(root string, hides func(string) bool) tree {
	found := tree{}
	hidden := func(name string) bool { return hides != nil && hides(name) }
	var visit func(name string)
	visit = func(name string) {
		full := path.Join(root, name)
		info, err := os.Lstat(full)
		if err != nil || hidden(name) {
			return
		}
		file := stateOf(full, info)
		if info.IsDir() {
			names := slices.DeleteFunc(listing(full), func(entry string) bool { return hidden(path.Join(name, entry)) })
			file.content = strings.Join(names, " ")
			for _, entry := range slices.Compact(slices.Sorted(slices.Values(append(names, modelNames...)))) {
				visit(path.Join(name, entry))
			}
		}
		found[name] = file
	}
	visit(".")
	return found
}

func stateOf(full string, info os.FileInfo) fileState {
	stat, _ := info.Sys().(*syscall.Stat_t)
	file := fileState{mode: info.Mode(), links: uint64(stat.Nlink), own: ownState{stat.Ino, stat.Size, stat.Mtim, stat.Ctim}} //nolint:unconvert // Nlink is narrower on arm64
	var err error
	switch {
	case isLink(file.mode):
		file.content, err = os.Readlink(full)
	case file.mode.IsRegular():
		file.content, err = readAll(full)
	}
	if err != nil {
		file.content = err.Error()
	}
	value := make([]byte, 64)
	if size, err := unix.Lgetxattr(full, modelXattr, value); err == nil {
		file.xattr = string(value[:size])
	}
	return file
}

func readAll(name string) (string, error) {
	content, err := os.ReadFile(name)
	return string(content), err
}

func listing(folder string) (names []string) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return []string{err.Error()}
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// copied returns the tree as a copy of it would be.
func (t tree) copied() tree {
	alike := tree{}
	for name, file := range t {
		file.own = ownState{}
		alike[name] = file
	}
	return alike
}

// difference describes the first name at which t is not want, or is empty.
func (t tree) difference(want tree) string {
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(t)), slices.Sorted(maps.Keys(want))) {
		if t[name] != want[name] {
			return fmt.Sprintf("%s:\n\tgot  %v\n\twant %v", name, t[name], want[name])
		}
	}
	return ""
}
