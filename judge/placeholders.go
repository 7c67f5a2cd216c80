package judge

import (
	"path"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/tables"
)

// An agent's own sandbox keeps a missing name from being made by mounting over it, so bubblewrap must first make
// something there. At a guarded name it gets a placeholder: an empty, unlisted file or folder that is on no disk.
// Every program sees it, since the kernel drops a mount as soon as one lookup misses its name.

const (
	// placeholderMaker is a name that any program can take. All that it gains is an empty placeholder.
	placeholderMaker = "bwrap"
	maxPlaceholders  = 4096
)

// placeholders are those that have been made and not removed.
type placeholders struct {
	// count spares every other operation the lock.
	count  atomic.Int32
	mu     sync.Mutex
	byPath map[string]*tables.Substitute
}

func (p *placeholders) find(path string) *tables.Substitute {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.byPath[path]
}

// put with nil removes one.
func (p *placeholders) put(path string, s *tables.Substitute) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s == nil {
		delete(p.byPath, path)
	} else {
		p.byPath[path] = s
	}
	p.count.Store(int32(len(p.byPath)))
}

// wantsPlaceholder reports whether an operation on a guarded name is the making of a mount point.
func (t *trial) wantsPlaceholder() bool {
	if !t.makesName() || t.op.Op == tables.OpSymlink || t.dry || t.judge.options.Scope == nil {
		return false
	}
	if !t.judge.scope(t.op.Path).Writable || t.judge.placeholders.count.Load() >= maxPlaceholders {
		return false
	}
	if t.op.Flags&unix.O_EXCL != 0 && slices.Contains(t.judge.options.MountPoints, path.Base(t.op.Path)) {
		return t.seemsMissing()
	}
	caller := t.arguments(t.op.PID)
	return len(caller) > 0 && path.Base(caller[0]) == placeholderMaker && t.seemsMissing()
}

// seemsMissing is also true of a hidden file, so that a placeholder does not tell whether there is one.
func (t *trial) seemsMissing() bool {
	look := *t
	look.op, look.asks = &tables.Operation{Op: tables.OpLookup, Subject: t.op.Subject, Quiet: true}, nil
	v := look.onDisk()
	if s := v.Substitute; s != nil {
		return s.Folder == "" && s.Stat == nil
	}
	return !v.Allowed || t.op.Stat == nil
}

func (t *trial) makePlaceholder() verdict {
	j, name := t.judge, t.op.Path
	s := tables.Bytes(j.madeUpStat(name, t.op.Op == tables.OpMkdir), nil, false)
	s.Stat.Born = j.options.Now()
	r := tables.Ruling{Allowed: true, Fleeting: true, Substitute: s}
	afterSuccess(&r, func() { j.placeholders.put(name, s) })
	return verdict{Ruling: r}
}

// onPlaceholder rules on a look at a placeholder or into one, and on its removal. Other changes are judged as ever.
func (t *trial) onPlaceholder() *verdict {
	held, name := &t.judge.placeholders, t.op.Path
	if held.count.Load() == 0 {
		return nil
	}
	v := verdict{Ruling: tables.Ruling{Allowed: true, Fleeting: true, Entry: noEntry, Substitute: held.find(name)}}
	switch {
	case v.Substitute == nil && t.op.Op == tables.OpLookup && t.op.Stat == nil && held.find(path.Dir(name)) != nil:
		v.Substitute = &tables.Substitute{}
	case v.Substitute == nil:
		return nil
	case !t.seemsMissing():
		held.put(name, nil) // The host has made the file.
		return nil
	case t.op.Op == tables.OpUnlink, t.op.Op == tables.OpRmdir:
		v.Done = func(error) { held.put(name, nil) }
	case t.op.Face() == tables.Write:
		return nil
	}
	return &v
}

// displacePlaceholders makes way for a change that has been allowed.
func (t *trial) displacePlaceholders() {
	held := &t.judge.placeholders
	if held.count.Load() == 0 || t.op.Face() != tables.Write {
		return
	}
	for _, name := range []string{t.op.Path, t.op.To.Path} {
		held.put(name, nil)
		held.put(path.Dir(name), nil)
	}
}
