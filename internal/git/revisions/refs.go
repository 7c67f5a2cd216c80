package revisions

import (
	"encoding/hex"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/denyfs/denyfs/internal/git/gitfiles"
	"github.com/denyfs/denyfs/internal/git/objects"
	"github.com/denyfs/denyfs/internal/host"
)

const (
	// maxRefFile bounds packed-refs, and each reftable.
	maxRefFile = 64 << 20
	// maxHops is how many symbolic refs, or tags, git follows.
	maxHops = 5
)

// revisionStep matches the ~N or ^N at the start of what follows a name.
var revisionStep = regexp.MustCompile(`^([~^])(\d{0,4})`)

// Resolve returns the commit for a ref's name or an id, which may be cut short, with any ~N and ^N after it.
// It returns "" for git's other spellings.
func (r *Reader) Resolve(revision string) objects.ID {
	end := strings.IndexAny(revision+"~", "~^")
	id, steps := r.peel(r.named(revision[:end])), revision[end:]
	for steps != "" && id != "" {
		step := revisionStep.FindStringSubmatch(steps)
		if step == nil {
			return ""
		}
		n, err := strconv.Atoi(step[2])
		if err != nil {
			n = 1
		}
		if step[1] == "^" && n > 0 {
			id, n = r.parent(id, n), 0
		}
		for ; n > 0 && id != ""; n-- {
			id = r.parent(id, 1)
		}
		steps = steps[len(step[0]):]
	}
	return id
}

// Head returns the id that HEAD leads to, or "". It reads no object.
func (r *Reader) Head() objects.ID { return r.ref("HEAD") }

// named tries a name in git's order.
func (r *Reader) named(name string) objects.ID {
	if id, whole := objects.ParseID(name); whole {
		return id
	}
	if name == "@" {
		return r.Head()
	}
	for _, ref := range []string{name, "refs/" + name, "refs/tags/" + name, "refs/heads/" + name, "refs/remotes/" + name, "refs/remotes/" + name + "/HEAD"} {
		if id := r.ref(ref); id != "" {
			return id
		}
	}
	return r.abbreviated(name)
}

func (r *Reader) ref(name string) objects.ID {
	for range maxHops {
		if !fs.ValidPath(name) {
			return ""
		}
		// HEAD and its like are each worktree's own.
		folder := r.gitDir
		if strings.HasPrefix(name, "refs/") {
			folder = r.commonDir
		}
		value := strings.TrimSpace(r.refValue(folder, name))
		next, symbolic := strings.CutPrefix(value, "ref: ")
		if !symbolic {
			digits, _, _ := strings.Cut(value, "\t") // FETCH_HEAD says more.
			id, _ := objects.ParseID(digits)
			return id
		}
		name = next
	}
	return ""
}

func (r *Reader) refValue(folder, name string) string {
	if list, err := r.tree.ReadFile(folder+"/reftable/tables.list", gitfiles.MaxPointerSize); err == nil {
		for _, table := range slices.Backward(strings.Fields(string(list))) {
			data, _ := r.tree.ReadFile(host.Join(folder+"/reftable", table), maxRefFile) // With no data, it is damaged.
			if value, found, err := gitfiles.ReftableRef(data, name); found || err != nil {
				return value
			}
		}
	}
	if loose, err := r.tree.ReadFile(host.Join(folder, name), maxRefFile); err == nil {
		return string(loose)
	}
	packed, _ := r.tree.ReadFile(folder+"/packed-refs", maxRefFile) // There need be none.
	return gitfiles.PackedRef(packed, name)
}

// abbreviated returns a commit whose id starts with some digits. git has refused them already if there are two.
func (r *Reader) abbreviated(digits string) objects.ID {
	const shortest = 4
	start, err := hex.DecodeString(digits[:len(digits)&^1])
	if err != nil || len(digits) < shortest {
		return ""
	}
	for _, store := range r.open() {
		var candidates []objects.ID
		names, _ := store.Names(digits[:2])
		for _, name := range names {
			id, _ := objects.ParseID(digits[:2] + name)
			candidates = append(candidates, id)
		}
		packs, _ := store.ListPacks()
		for _, pack := range packs {
			candidates = append(candidates, startingWith(pack, objects.ID(start))...)
		}
		for _, id := range candidates {
			if strings.HasPrefix(id.String(), digits) && r.peel(id) != "" {
				return id
			}
		}
	}
	return ""
}

func startingWith(pack *objects.Pack, start objects.ID) (ids []objects.ID) {
	found, err := pack.Find(start)
	if err != nil || found < 0 {
		return nil
	}
	// At most a few in a pack share two bytes, on either side of the one that was found.
	const reach = 256
	for position := max(0, found-reach); position < min(pack.Len(), found+reach); position++ {
		if id, err := pack.ID(position); err == nil && strings.HasPrefix(string(id), string(start)) {
			ids = append(ids, id)
		}
	}
	return ids
}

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
