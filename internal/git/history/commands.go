package history

import (
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/denyfs/denyfs/internal/factbook"
	"github.com/denyfs/denyfs/internal/git/gitnames"
	"github.com/denyfs/denyfs/internal/git/objects"
	"github.com/denyfs/denyfs/internal/git/revisions"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// Some of git's commands cannot do with a placeholder. Knowing them by their command lines has them fail early, with a sentence.

var (
	needsRealBytes = &Refusal{
		Why:    "git needs the bytes of a denied file's past for this push, fetch or copy, and those are withheld",
		Advice: doItOnTheHost,
	}
	copiesPlaceholder = &Refusal{
		Why:    "a copy of this repository would have placeholders for the withheld versions of denied files",
		Advice: "A person can make the copy on the host. For another work tree of the project, use `git worktree add`.",
	}
)

func gitCommand(line []string) string {
	command, _ := gitnames.Command(line)
	return command
}

func hasOption(arguments []string, prefixes ...string) bool {
	return slices.ContainsFunc(arguments, func(argument string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(argument, prefix) })
	})
}

// onlyDeletes reports whether a command may be shown that a stray blob is there, so as to remove it as it would on the disk.
func onlyDeletes(arguments []string) bool {
	return gitCommand(arguments) == "prune" || len(arguments) > 0 && path.Base(arguments[0]) == "rm"
}

// openPlaceholder refuses a command that would send a placeholder on as the blob, or build on it.
func (v *View) openPlaceholder(at *site, shown Answer) Answer {
	switch command, arguments := gitnames.Command(v.config.Arguments(at.caller)); command {
	case "pack-objects", "fast-export":
		return Answer{Refusal: needsRealBytes}
	case "index-pack", "unpack-objects":
		if !hasOption(arguments, "--strict", "--fsck-objects") {
			return Answer{Refusal: needsRealBytes}
		}
		// One that checks what it has fetched also opens the blobs that it only names. It fails by itself if it needs one.
		shown.Later = v.followCheck(at.caller)
	case "clone":
		// It checks out from its own store, or from one that it borrows from. From any other, it copies.
		if !at.store.madeByView() && !borrows(arguments) {
			return Answer{Refusal: copiesPlaceholder}
		}
	}
	return shown
}

// borrows reports whether a clone may have been told to use another repository's objects.
func borrows(arguments []string) bool {
	return hasOption(arguments, "--shared", "--reference") || slices.ContainsFunc(arguments, func(argument string) bool {
		return strings.HasPrefix(argument, "-") && !strings.HasPrefix(argument, "--") && strings.Contains(argument, "s")
	})
}

const storedNothing, storedMore = 0, 1

// followCheck is for a fetch that has opened a placeholder. If that was to check a tree, it goes on to store the tree.
// So one that ends with nothing more stored has needed the bytes. It returns nil for a caller that is being followed already.
func (v *View) followCheck(caller uint32) func() *Refusal {
	const soonest, latest = time.Millisecond, 100 * time.Millisecond
	if _, followed := v.checking.Swap(caller, storedNothing); followed {
		return nil
	}
	return func() *Refusal {
		for pause := soonest; len(v.config.Arguments(caller)) > 0 && v.config.Life.Err() == nil; pause = min(pause+pause/4, latest) {
			time.Sleep(pause)
		}
		last, _ := v.checking.LoadAndDelete(caller)
		if last != storedNothing {
			return nil
		}
		return needsRealBytes
	}
}

// beginMerge is for the lock on ORIG_HEAD, which a merge takes before it changes anything. git finds a conflict
// between a change and a deletion without storing a blob, so nothing later could stop it in time.
func (v *View) beginMerge(op *tables.Operation) Answer {
	gitDir, _ := host.Split(op.Path)
	command, arguments := gitnames.Command(v.config.Arguments(op.PID))
	s, other := v.storeBeside(gitDir), mergedRevision(arguments)
	if command != "merge" || s == nil || other == "" {
		return Answer{}
	}
	return s.inTurn(func() Answer {
		if a := s.upToDate(v); a.stops() || len(s.withheld) == 0 {
			return Answer{Wait: a.Wait}
		}
		commits := revisions.Open(v.config.Life, v.config.Finder, gitDir)
		defer commits.Close()
		if file := s.changedAndDeleted(commits, commits.Head(), commits.Resolve(other)); file != "" {
			return Answer{Refusal: &Refusal{
				Why:    "this merge would conflict in `" + file + "`, which is withheld: one side has changed it, and the other has deleted it",
				Advice: doItOnTheHost,
			}}
		}
		return Answer{}
	})
}

// mergedRevision returns the one that a merge compares with HEAD, or "".
func mergedRevision(arguments []string) string {
	var operands []string
	for i := 0; i < len(arguments); i++ {
		switch argument := arguments[i]; {
		case hasOption(arguments[i:i+1], "-s", "--strategy="), argument == "--strategy", argument == "--ff-only":
			return ""
		case slices.Contains([]string{"-m", "--message", "-F", "--file", "-X", "--strategy-option", "--into-name", "--cleanup"}, argument):
			i++
		case !strings.HasPrefix(argument, "-"):
			operands = append(operands, argument)
		}
	}
	if len(operands) != 1 {
		return ""
	}
	return operands[0]
}

// changedAndDeleted returns a path at which one commit has a withheld change to a file that the other has deleted, or "".
func (s *store) changedAndDeleted(commits *revisions.Reader, ours, theirs objects.ID) string {
	if ours == "" || theirs == "" {
		return ""
	}
	base := sync.OnceValue(func() objects.ID { return commits.MergeBase(ours, theirs) })
	for hash := range s.counted {
		file := s.pathWith(hash)
		for _, sides := range [][2]objects.ID{{ours, theirs}, {theirs, ours}} {
			changer, deleter := sides[0], sides[1]
			changed := commits.FileAt(changer, file)
			if !s.withheld[keyOf(changed)] || commits.FileAt(deleter, file) != "" {
				continue
			}
			if old := commits.FileAt(base(), file); old != "" && old != changed && !s.hasElsewhere(commits, deleter, old) {
				return file
			}
		}
	}
	return ""
}

// hasElsewhere reports whether a commit has a blob under any of its names, so that git may find it renamed.
func (s *store) hasElsewhere(commits *revisions.Reader, commit, blob objects.ID) bool {
	return slices.ContainsFunc(s.book.Facts(keyOf(blob), nil), func(f factbook.Fact) bool {
		return namesBlob(f) && commits.FileAt(commit, s.pathWith(pathOf(f))) == blob
	})
}
