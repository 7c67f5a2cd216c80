package host

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func scratch(t *testing.T) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	return dir
}

func TestHolds(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"/a", "/a"}: true, {"/a", "/a/b"}: true, {"/", "/a"}: true, {"/", "/"}: true, {"/a", "/ab"}: false, {"/a/b", "/a"}: false,
	} {
		if Holds(pair[0], pair[1]) != want {
			t.Errorf("Holds(%q, %q) is not %v", pair[0], pair[1], want)
		}
	}
}

func TestTreeKeepsToItsFolder(t *testing.T) {
	dir := scratch(t)
	top := dir + "/top"
	must(t, os.Mkdir(top, 0o755), os.WriteFile(top+"/f", []byte("first"), 0o644), os.Symlink(".", top+"/link"), unix.Mkfifo(top+"/pipe", 0o644))
	tree, err := OpenTree(top)
	must(t, err, os.Rename(top, dir+"/moved"), os.Mkdir(top, 0o755), os.WriteFile(top+"/f", []byte("other"), 0o644))
	if text, err := tree.ReadFile(top+"/f", 10); string(text) != "first" {
		t.Errorf("read %q, %v from the folder that took the tree's name", text, err)
	}
	for name, want := range map[string]error{"link/f": unix.ELOOP, "pipe": ErrNotRegular, "link": ErrNotRegular} {
		if _, err := tree.ReadFile(top+"/"+name, 10); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", name, err, want)
		}
	}
	if _, err := tree.ReadFile(top+"/f", 4); err == nil {
		t.Error("a file over the limit was read")
	}
	must(t, tree.Close())
	if _, err := tree.Lstat(top + "/f"); err == nil || Absent(err) {
		t.Errorf("a closed tree answers %v", err)
	}
}

func TestWalkAgreesWithTheKernel(t *testing.T) {
	dir := scratch(t)
	must(t, os.MkdirAll(dir+"/a/b", 0o755), os.Symlink("a/b", dir+"/deep"), os.Symlink(dir+"/deep/..", dir+"/up"), os.Symlink("loop", dir+"/loop"))
	look := func(w Way) (string, error) {
		if _, err := os.Lstat(w.At); err != nil {
			return "", fs.SkipAll
		}
		target, _ := os.Readlink(w.At)
		return target, nil
	}
	for _, path := range []string{"deep", "deep/..", "up/b/", "./a/../up", dir + "/up/../deep", strings.Repeat("../", 50)} {
		from := dir + "/"
		if filepath.IsAbs(path) {
			from = ""
		}
		want, err := filepath.EvalSymlinks(from + path)
		must(t, err)
		if way, err := Walk(dir, path, look); err != nil || way.End() != want {
			t.Errorf("%s leads to %s, %v; want %s", path, way.End(), err, want)
		}
	}
	want := Way{At: dir + "/a/b/new", Rest: []string{"f"}, Links: []Link{{dir + "/deep", "a/b"}}}
	if way, err := Walk(dir, "deep/new/f", look); err != nil || !reflect.DeepEqual(way, want) {
		t.Errorf("got %v, %v; want %v", way, err, want)
	}
	if _, err := Walk(dir, "loop", look); !errors.Is(err, unix.ELOOP) {
		t.Errorf("a loop gives %v", err)
	}
}

func TestCallIsGivenUpOnAndStillEnds(t *testing.T) {
	release := make(chan struct{})
	call := Start(func() (int, error) { <-release; return 7, nil })
	if _, err := call.Wait(t.Context(), time.Millisecond); !errors.Is(err, ErrSlow) {
		t.Errorf("got %v", err)
	}
	close(release)
	if value, err := call.Result(); value != 7 || err != nil {
		t.Errorf("got %v, %v", value, err)
	}
}

func TestAliases(t *testing.T) {
	table := MountTable{
		{Minor: 1, Root: "/", Mountpoint: "/"},
		{Minor: 1, Root: "/home", Mountpoint: "/mnt/homes"},
		{Minor: 1, Root: "/home/me/keys", Mountpoint: "/opt/keys"},
		{Minor: 2, Root: "/home", Mountpoint: "/other"},
	}
	whole, parts := table.Aliases("/home/me")
	if got, want := [][]string{whole, parts}, [][]string{{"/mnt/homes/me"}, {"/opt/keys"}}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnAbandonedFileIsClosed(t *testing.T) {
	var pipe [2]int
	if err := unix.Pipe2(pipe[:], unix.O_CLOEXEC); err != nil {
		t.Fatal(err)
	}
	defer unix.Close(pipe[0])
	Abandon(pipe[1])
	if err := unix.Close(pipe[1]); err != nil {
		t.Errorf("its number was not kept: %v", err)
	}
	ended := []unix.PollFd{{Fd: int32(pipe[0])}}
	_ = Uninterrupted(func() error {
		_, err := unix.Poll(ended, 60_000)
		return err
	})
	if ended[0].Revents&unix.POLLHUP == 0 {
		t.Error("the file is still open")
	}
}
