package judge

import (
	"hash/fnv"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/tables"
)

// AddedFile is a read-only file that a view has in place of whatever the source has at its path.
// No row applies to it.
type AddedFile struct {
	Text []byte
	// Within is a folder above it. Those between the two are made up where they are missing.
	Within string
	// Fresh, if set, gives the text anew at each open. Such a file is not listed, so that no search opens it.
	Fresh func() []byte
}

// addedNames returns, for each folder on the way to an added file, the names in it that lead there.
func addedNames(files map[string]AddedFile) map[string][]string {
	names := map[string][]string{}
	for at, file := range files {
		for ; at != "/" && at != file.Within; at = path.Dir(at) {
			if folder, name := path.Dir(at), path.Base(at); !slices.Contains(names[folder], name) {
				names[folder] = append(names[folder], name)
			}
		}
	}
	return names
}

// madeUpStat describes an empty, read-only file or folder. Its inode number lies far above a disk's.
func (j *Judge) madeUpStat(path string, isDir bool) tables.Stat {
	hash := fnv.New32()
	hash.Write([]byte(path))
	st := tables.Stat{
		Identity: tables.Identity{Ino: 1<<52 | uint64(hash.Sum32())}, Mode: unix.S_IFREG | 0o444, Nlink: 1,
		UID: uint32(unix.Geteuid()), GID: uint32(unix.Getegid()), Mtime: j.started, Ctime: j.started,
	}
	if isDir {
		st.Mode = unix.S_IFDIR | 0o555
	}
	return st
}

// added returns the added file or made-up folder at a subject, if there is one.
func (j *Judge) added(s *tables.Subject) *tables.Substitute {
	file, isFile := j.options.Added[s.Path]
	switch {
	case isFile && file.Fresh != nil:
		return &tables.Substitute{
			Stat: new(j.madeUpStat(s.Path, false)),
			Open: func() (tables.Content, error) { return tables.Bytes(tables.Stat{}, file.Fresh(), false).Open() },
		}
	case isFile:
		return tables.Bytes(j.madeUpStat(s.Path, false), file.Text, true)
	case s.Stat == nil && s.Unread == "" && j.addedNames[s.Path] != nil && j.addedNames[path.Dir(s.Path)] != nil:
		return &tables.Substitute{Stat: new(j.madeUpStat(s.Path, true)), Listed: true}
	}
	return nil
}

// liesInMadeUpFolder reports whether a subject's folder is there only to hold added files.
func (j *Judge) liesInMadeUpFolder(s *tables.Subject) bool {
	return s.InMadeUpFolder() && j.addedNames[path.Dir(s.Path)] != nil
}

// onAdded rules on an added file or a made-up folder.
func (t *trial) onAdded() *verdict {
	if t.dry || len(t.judge.addedNames) == 0 {
		return nil
	}
	switch added := t.judge.added(&t.op.Subject); {
	case added == nil && (!t.op.Relocates() || t.judge.added(&t.op.To) == nil):
		return nil
	case t.op.Face() == tables.Write:
		return &verdict{}
	default:
		return &verdict{Ruling: tables.Ruling{Allowed: true, Entry: noEntry, Substitute: added}}
	}
}

// showAdded completes a ruling on a folder that holds added files, or on a name beside them.
func (t *trial) showAdded(v *verdict) {
	j := t.judge
	switch {
	case !v.Allowed, len(j.addedNames) == 0:
	case t.op.Op == tables.OpLookup && v.Substitute == nil && t.op.Stat == nil && j.liesInMadeUpFolder(&t.op.Subject):
		v.Substitute = &tables.Substitute{}
	case t.op.Op == tables.OpList && j.addedNames[t.op.Path] != nil:
		usual := v.Entry
		v.Extra = slices.Concat(v.Extra, j.addedNames[t.op.Path])
		v.Entry = func(s *tables.Subject) tables.Ruling {
			if substitute := j.added(s); substitute != nil {
				return tables.Ruling{Allowed: true, Substitute: substitute}
			}
			return usual(s)
		}
	}
}
