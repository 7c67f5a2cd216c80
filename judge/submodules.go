package judge

import (
	"errors"
	"io"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/tables"
)

// A submodule's name may hold slashes, so the rows cannot tell where in .git/modules its git folder starts.
// These are the names there that only look like a guarded part of one.

// maxHooks is more entries than a folder of hooks has.
const maxHooks = 1024

// onlyCalledHooks is true in the git folder of a submodule such as src/hooks. Each folder called hooks on the way
// must hold no hook, which could run what lies beside it, and must not be getting one.
func (t *trial) onlyCalledHooks(at *subject) bool {
	folder, rest, ok := strings.Cut(at.path, "/.git/modules/")
	if !ok {
		return false
	}
	folder += "/.git/modules"
	names, met := strings.Split(rest, "/"), false
	for i, name := range names[:len(names)-1] {
		if folder = join(folder, name); !strings.EqualFold(name, "hooks") {
			continue
		}
		if met = true; looksLikeHook(names[i+1]) || mayHoldHook(folder) {
			return false
		}
	}
	return met
}

// looksLikeHook takes in the likes of pre-commit.legacy and pre-commit.d, which hooks run in turn.
func looksLikeHook(name string) bool {
	stem, _, _ := strings.Cut(strings.ToLower(name), ".")
	return tables.IsHookName(stem) && !strings.HasSuffix(name, ".sample")
}

func mayHoldHook(folder string) bool {
	dir, err := openFolder(unix.AT_FDCWD, folder)
	if err != nil {
		return !absent(err)
	}
	defer dir.Close()
	names, err := dir.Readdirnames(maxHooks)
	return err != nil && !errors.Is(err, io.EOF) || len(names) == maxHooks || slices.ContainsFunc(names, looksLikeHook)
}

// onlyCalledObjects is true of the ref or the log of a branch such as fix/objects.
// git takes nothing for a git folder's objects that it may not search or run.
func (t *trial) onlyCalledObjects(at *subject) bool {
	const runnable = 0o111
	if _, name := split(at.path); name != "objects" {
		return false
	}
	switch t.op.Op {
	case tables.OpCreate:
		return t.op.Mode&runnable == 0
	case tables.OpOpen:
		return true
	case tables.OpRename:
		st := t.incoming(at).Stat
		return !t.receives(at) || st.IsRegular() && st.Mode&runnable == 0 && st.Nlink == 1
	default:
		return false
	}
}
