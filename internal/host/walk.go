package host

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// maxLinks is how many symlinks the kernel follows in one path.
const maxLinks = 40

// A Link is a symlink that a path crosses.
type Link struct{ Path, Target string }

// A Way is how far a path was followed.
type Way struct {
	// At is the last path that was looked at, or where the whole path leads. Rest has the names after it.
	At    string
	Rest  []string
	Links []Link
	// WantsFolder says that a slash or a dot follows the last name, which must then lead to a folder.
	WantsFolder bool
}

// End is At with the names that were not followed.
func (w Way) End() string { return path.Join(w.At, path.Join(w.Rest...)) }

// Walk follows a path from a canonical folder, as the kernel would. It calls look after each step, a step up too.
// look returns the text of the symlink at w.At, or "" to go on as through a folder.
// Its error ends the walk, and is returned unless it is [fs.SkipAll].
func Walk(from, path string, look func(w Way) (target string, err error)) (Way, error) {
	w := Way{At: from}
	w.begin(path)
	for len(w.Rest) > 0 {
		folder, name := w.At, w.Rest[0]
		w.At, w.Rest = Join(folder, name), w.Rest[1:]
		if name == ".." {
			w.At, _ = Split(folder)
		}
		target, err := look(w)
		switch {
		case err == fs.SkipAll: //nolint:errorlint // A sentinel that is never wrapped, as for fs.WalkDir.
			return w, nil
		case err != nil:
			return w, err
		case target == "":
		case len(w.Links) == maxLinks:
			return w, unix.ELOOP
		default:
			w.Links, w.At = append(w.Links, Link{w.At, target}), folder
			w.begin(target)
		}
	}
	return w, nil
}

// begin puts the names of target before those that are still to do.
func (w *Way) begin(target string) {
	if path.IsAbs(target) {
		w.At = "/"
	}
	if _, last := path.Split(target); len(w.Rest) == 0 && (last == "" || last == ".") {
		w.WantsFolder = true
	}
	names := slices.DeleteFunc(strings.Split(target, "/"), func(name string) bool { return name == "" || name == "." })
	w.Rest = append(names, w.Rest...)
}
