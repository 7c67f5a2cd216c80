package test

import (
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"pgregory.net/rapid"
)

// modelNames are few, so that operations and rules keep meeting.
var modelNames = []string{"a", "b", "B", "c", "x.key"}

// naiveRow is a deny row, kept in the parts that it was made from so that no parser is shared with denyfs.
type naiveRow struct {
	read     bool
	anchored bool
	segments []string
}

// drawRow makes a row from the path of a file, there or not, by putting globs in it.
func drawRow(t *rapid.T, names []string) naiveRow {
	name := path.Join(evenly(t, names), evenly(t, append([]string{".", ".", ".", "."}, modelNames...)))
	if other := evenly(t, names); strings.Count(other, "/") > strings.Count(name, "/") {
		name = other // A row near the top leaves little to work on.
	}
	row := naiveRow{read: rapid.Bool().Draw(t, "read"), anchored: rapid.Bool().Draw(t, "anchored")}
	row.segments = strings.Split(strings.ToLower(name), "/")
	if !row.anchored {
		row.segments = row.segments[evenly(t, []int{0, len(row.segments) - 1}):]
	}
	for i, segment := range row.segments {
		choices := []string{segment, segment, segment, segment, "*.key", "[ab]"}
		if segment == "." {
			choices = choices[4:]
		}
		if i > 0 {
			choices = append(choices, "*")
		}
		if 0 < i && i < len(row.segments)-1 {
			choices = append(choices, "**")
		}
		row.segments[i] = evenly(t, choices)
	}
	return row
}

func (r naiveRow) String() string {
	tool, anchor := "Edit", "**/"
	if r.read {
		tool = "Read"
	}
	if r.anchored {
		anchor = "/"
	} else if len(r.segments) == 1 {
		anchor = ""
	}
	return tool + "(" + anchor + strings.Join(r.segments, "/") + ")"
}

func (r naiveRow) covers(name string) bool {
	pattern := r.segments
	if !r.anchored {
		pattern = append([]string{"**"}, pattern...)
	}
	return matchesStart(pattern, strings.Split(strings.ToLower(name), "/"))
}

func matchesStart(pattern, names []string) bool {
	switch {
	case len(pattern) == 0:
		return true
	case len(names) == 0 || names[0] == ".":
		return false
	case pattern[0] == "**":
		return matchesStart(pattern[1:], names) || matchesStart(pattern, names[1:])
	}
	matches, _ := path.Match(pattern[0], names[0])
	return matches && matchesStart(pattern[1:], names[1:])
}

// naiveJudge rules on paths in the plain folder by trying every row, and remembers nothing.
type naiveJudge struct {
	rows []naiveRow
	root string
}

func (j naiveJudge) hides(name string) bool {
	return slices.ContainsFunc(j.rows, func(r naiveRow) bool { return r.read && r.covers(name) })
}

func (j naiveJudge) freezes(name string) bool {
	return slices.ContainsFunc(j.rows, func(r naiveRow) bool { return r.covers(name) })
}

// onHead reports whether name is a segment of an anchored row's literal head.
func (j naiveJudge) onHead(name string) bool {
	return slices.ContainsFunc(j.rows, func(r naiveRow) bool {
		return r.anchored && strings.HasPrefix(strings.Join(r.segments, "/")+"/", strings.ToLower(name)+"/")
	})
}

// resolve follows the links in name as the kernel would in the view. The last segment is followed only if follow is set.
// The error is for a way that leads through something hidden, missing or looping.
func (j naiveJudge) resolve(name string, follow bool) (string, error) {
	const mostLinks = 40
	at, rest := ".", strings.Split(name, "/")
	for links := 0; links <= mostLinks; {
		next, last := path.Join(at, rest[0]), len(rest) == 1
		info, err := os.Lstat(j.root + "/" + next)
		absent := err != nil || j.hides(next)
		switch {
		case last && (absent || !follow || !isLink(info.Mode())):
			return next, nil
		case absent:
			return "", syscall.ENOENT
		case isLink(info.Mode()):
			target, _ := os.Readlink(j.root + "/" + next)
			rest, links = append(strings.Split(target, "/"), rest[1:]...), links+1
		case !info.IsDir():
			return "", syscall.ENOTDIR
		default:
			at, rest = next, rest[1:]
		}
	}
	return "", syscall.ELOOP
}

func isLink(mode os.FileMode) bool { return mode&os.ModeSymlink != 0 }

// carries reports whether holds is true of from or of anything in it, given its name before and after a move to to.
func (j naiveJudge) carries(from, to string, holds func(before, after string, file fileState) bool) bool {
	for name, file := range survey(j.root+"/"+from, nil) {
		if holds(path.Join(from, name), path.Join(to, name), file) {
			return true
		}
	}
	return false
}

// launders reports whether a move would change a verdict, or put a link on a head.
func (j naiveJudge) launders(from, to string) bool {
	return j.carries(from, to, func(before, after string, file fileState) bool {
		return j.hides(before) != j.hides(after) || j.freezes(before) != j.freezes(after) || isLink(file.mode) && j.onHead(after)
	})
}

// aliases reports whether a move or a link by the host would give a denied file a second name.
// denyfs then denies both, which the tests of aliases cover and this judge does not know.
func (j naiveJudge) aliases(from, to string) bool {
	return j.carries(from, to, func(_, after string, file fileState) bool {
		return isLink(file.mode) && (j.onHead(after) || j.freezes(after)) || !file.mode.IsDir() && file.links > 1 && j.freezes(after)
	})
}
