package plan

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/denyfs/denyfs/internal/host"
)

func TestLocateAgreesWithTheKernel(t *testing.T) {
	h := newHost(t)
	h.put("@/a/b/file", "")
	h.link("@/a/up", "..")
	h.link("@/a/b/abs", "@/a")
	h.link("@/down", "a/b")
	h.link("@/a/loop", "loop")
	h.link("@/a/dangling", "nothing")
	names := []string{"a", "b", "file", "up", "abs", "down", "loop", "dangling", "..", "."}
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		path := h.top
		for range 1 + random.IntN(5) {
			path += "/" + names[random.IntN(len(names))]
		}
		got, ok := lookups{}.locate(path)
		want, err := os.Stat(path)
		if found := ok && got.exists(); found != (err == nil) {
			t.Fatalf("%s: found is %v, and stat says %v", path, found, err)
		}
		if at, _ := os.Lstat(got.path); err == nil && !os.SameFile(at, want) {
			t.Fatalf("%s leads to %s", path, got.path)
		}
	}
}

func TestAliases(t *testing.T) {
	table := host.MountTable{
		{Major: 1, Root: "/", Mountpoint: "/"},
		{Major: 1, Root: "/home", Mountpoint: "/opt/homes"},
		{Major: 1, Root: "/home/me/.ssh", Mountpoint: "/usr/src/keys"},
		{Major: 1, Root: "/nix/store", Mountpoint: "/nix/store"},
		{Major: 2, Root: "/", Mountpoint: "/usr/local"},
	}
	whole, parts := aliasesOutside(table, "/home/me")
	if !slices.Equal(whole, []string{"/opt/homes/me"}) || !slices.Equal(parts, []string{"/usr/src/keys"}) {
		t.Errorf("aliases of the home: %q and %q", whole, parts)
	}
	if got := new(hazards).inspect("/usr", table).aliases; !slices.Equal(got, []string{"/home/me/.ssh", "/opt/homes/me/.ssh"}) {
		t.Errorf("aliases below /usr: %q", got)
	}
	if got := new(hazards).inspect("/nix", table).aliases; len(got) > 0 {
		t.Errorf("aliases below /nix: %q", got)
	}
}

const socketTable = `Num       RefCount Protocol Flags    Type St Inode Path
0000000000000000: 00000002 00000000 00010000 0001 01 20771 /opt/my db/db.sock
0000000000000000: 00000003 00000000 00000000 0001 03 20772
0000000000000000: 00000002 00000000 00010000 0001 01   773 @name /usr/x
`

func TestParseSockets(t *testing.T) {
	if got := parseSockets(socketTable); !slices.Equal(got, []string{"/opt/my db/db.sock"}) {
		t.Errorf("got %q", got)
	}
}

func FuzzParseSockets(f *testing.F) {
	f.Add(socketTable)
	f.Add("1 /a/../b\n /")
	f.Fuzz(func(t *testing.T, table string) {
		for _, path := range parseSockets(table) {
			if !filepath.IsAbs(path) || filepath.Clean(path) != path {
				t.Errorf("%q is not clean and absolute", path)
			}
		}
	})
}
