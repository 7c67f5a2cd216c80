package fs

import (
	"os"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"
)

// link makes a hard link in d to a file outside the source, and looks it up until a watch is owed for it.
// An answer is owed none if the event of its making arrives meanwhile.
func (b *rig) link(name string) (n *node, outside string) {
	b.t.Helper()
	outside = b.t.TempDir() + "/" + name
	must(b.t, os.WriteFile(outside, nil, 0o644), os.Link(outside, b.dir+"/d/"+name))
	for range 100 {
		id := b.lookup(b.d, name)
		b.nodes.Lock()
		n = b.nodes.byID[id]
		owed := n.owed
		b.nodes.Unlock()
		if owed {
			return n, outside
		}
	}
	b.t.Fatalf("no watch is owed for %s", name)
	return nil, ""
}

func TestLinkThatChangesBeforeItsWatchIsCorrected(t *testing.T) {
	b := newRig(t)
	same, _ := b.link("same")
	changed, outside := b.link("changed")
	must(t, os.WriteFile(outside, []byte("longer"), 0))

	runtime.LockOSThread() // as a worker's, the thread ends with the test
	must(t, unix.Unshare(unix.CLONE_FS))
	b.watcher.settle()

	b.nodes.Lock()
	defer b.nodes.Unlock()
	b.notifier.mu.Lock()
	defer b.notifier.mu.Unlock()
	_, noticed := b.notifier.young[notice{id: changed.id}]
	if _, old := b.notifier.old[notice{id: changed.id}]; !noticed && !old || changed.watch != 0 {
		t.Error("the kernel may keep the changed link's attributes")
	}
	if same.watch == 0 {
		t.Error("the unchanged link has no watch")
	}
}
