package replay

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/sys/unix"
)

func TestNoCallIsMadeOnADisk(t *testing.T) {
	disk := t.TempDir()
	for _, folder := range []string{"d", "proof"} {
		if err := os.Mkdir(disk+"/"+folder, 0o755); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.WriteFile(disk+"/f", nil, 0o644); err != nil {
		t.Fatal(err)
	}
	before, _ := filepath.Glob(disk + "/*")
	for _, proof := range []Proof{{}, {Name: "absent", Inode: 1 << 62}, {Name: "proof", Inode: 1 << 62}} {
		ours, theirs, err := Sockets()
		if err != nil {
			t.Fatal(err)
		}
		go Serve(theirs, func() (int, error) { return unix.Open(disk, unix.O_PATH|unix.O_CLOEXEC, 0) })
		replayer := Connect(ours)
		if _, err := replayer.Greet(proof); err != nil {
			t.Fatal(err)
		}
		for _, order := range []Order{
			{Call: Delete, Path: "f"}, {Call: DeleteFolder, Path: "d"}, {Call: Move, Path: "f", To: "g"}, {Call: Create, Path: "new"},
			{Call: CreateFolder, Path: "new"}, {Call: Modify, Path: "f"}, {Call: Attrib, Path: "f"}, {Call: CloseWrite, Path: "f"},
		} {
			if succeeded, err := replayer.Do(order); succeeded || err != nil {
				t.Errorf("with %v, %v: succeeded is %v, and the error %v", proof, order, succeeded, err)
			}
		}
		replayer.Close(func() { t.Error("the id of a thread that lives on was forgotten") })
	}
	if after, _ := filepath.Glob(disk + "/*"); !slices.Equal(after, before) {
		t.Errorf("the disk has %q, and had %q", after, before)
	}
}
