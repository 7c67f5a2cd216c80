package sandbox

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestFollowAgreesWithTheKernel(t *testing.T) {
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
		got, ok := resolver{}.follow(path)
		want, err := os.Stat(path)
		if found := ok && got.exists(); found != (err == nil) {
			t.Fatalf("%s: found is %v, and stat says %v", path, found, err)
		}
		if at, _ := os.Lstat(got.path); err == nil && !os.SameFile(at, want) {
			t.Fatalf("%s leads to %s", path, got.path)
		}
	}
}

func TestTwins(t *testing.T) {
	table := mountTable{
		{Major: 1, Root: "/", Mountpoint: "/"},
		{Major: 1, Root: "/home", Mountpoint: "/opt/homes"},
		{Major: 1, Root: "/home/me/.ssh", Mountpoint: "/usr/src/keys"},
		{Major: 1, Root: "/nix/store", Mountpoint: "/nix/store"},
		{Major: 2, Root: "/", Mountpoint: "/usr/local"},
	}
	whole, parts := table.twins("/home/me")
	if !slices.Equal(whole, []string{"/opt/homes/me"}) || !slices.Equal(parts, []string{"/usr/src/keys"}) {
		t.Errorf("twins of the home: %q and %q", whole, parts)
	}
	if got := table.twinsBelow("/usr"); !slices.Equal(got, []string{"/home/me/.ssh", "/opt/homes/me/.ssh"}) {
		t.Errorf("twins below /usr: %q", got)
	}
	if got := table.twinsBelow("/nix"); len(got) > 0 {
		t.Errorf("twins below /nix: %q", got)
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

func TestAdviceNamesTheSetting(t *testing.T) {
	denied := &Error{Message: "refused", Denied: true}
	for settings, want := range map[string]string{
		"user.max_user_namespaces=0":                     "user.max_user_namespaces=15000",
		"kernel.unprivileged_userns_clone=0":             "kernel.unprivileged_userns_clone=1",
		"kernel.apparmor_restrict_unprivileged_userns=1": "apparmor_parser --replace /etc/apparmor.d/denyfs",
		"kernel.apparmor_restrict_unprivileged_userns=0": "container",
	} {
		read := func(setting string) string { return strings.TrimPrefix(settings, setting+"=") }
		if got := advise(denied, read); !strings.Contains(got.Error(), want) || !errors.Is(got, denied) {
			t.Errorf("with %s: %v", settings, got)
		}
		if got := advise(unix.ENOMEM, read); got.Error() != unix.ENOMEM.Error() {
			t.Errorf("advice for an unrelated failure: %v", got)
		}
	}
}

// runFilter interprets the instructions that callFilter uses.
func runFilter(filter []unix.SockFilter, data map[uint32]uint32) uint32 {
	var accumulator uint32
	for i := 0; ; i++ {
		switch step := filter[i]; {
		case step.Code == load(0).Code:
			accumulator = data[step.K]
		case step.Code == answer(0).Code:
			return step.K
		case accumulator == step.K, accumulator > step.K && step.Code == skipIf(unix.BPF_JGE, 0, 0, 0).Code:
			i += int(step.Jt)
		default:
			i += int(step.Jf)
		}
	}
}

func TestCallFilterCoversEveryABI(t *testing.T) {
	const refuse = unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)
	for machine, abis := range machineABIs {
		filter := callFilter(abis)
		for _, a := range abis {
			for _, c := range []struct{ arch, number, request, want uint32 }{
				{a.arch, a.ioctl, unix.TIOCSTI, refuse},
				{a.arch, a.ioctl, unix.TIOCLINUX, refuse},
				{a.arch, a.ioctl, unix.TIOCGWINSZ, unix.SECCOMP_RET_ALLOW},
				{a.arch, a.ioctl + 1, unix.TIOCSTI, unix.SECCOMP_RET_ALLOW},
				{a.arch, a.addKey - 1, 0, unix.SECCOMP_RET_ALLOW},
				{a.arch, a.addKey, 0, refuse},
				{a.arch, a.addKey + 2, 0, refuse},
				{a.arch, a.addKey + 3, 0, unix.SECCOMP_RET_ALLOW},
				{unix.AUDIT_ARCH_SPARC, a.ioctl, unix.TIOCSTI, unix.SECCOMP_RET_KILL_PROCESS},
			} {
				data := map[uint32]uint32{offsetArch: c.arch, offsetNumber: c.number, offsetRequestLow: c.request}
				if got := runFilter(filter, data); got != c.want {
					t.Errorf("%s: %#x gives %#x", machine, c, got)
				}
			}
		}
	}
}
