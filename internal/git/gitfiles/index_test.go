package gitfiles

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

const smallTree = `
mkdir -p src/deep docs
for f in a a.b 'sp ace' "$(printf 'caf\351')" src/x src/deep/y docs/z; do echo "$f" > "$f"; done
for n in $(seq 200); do echo $n > src/n$n; done
ln -s a link; chmod +x a.b
git add -A; git commit -qm first
`

var indexShapes = map[string]string{
	"v2":              "",
	"v3":              "echo > new; git add -N new; git update-index --skip-worktree a",
	"v4":              "git update-index --index-version 4",
	"long":            "git update-index --add --cacheinfo 100644,$(git rev-parse :a),$(printf 'long/%.0s' $(seq 1000))f",
	"split":           splitAndEdit,
	"split v4":        "git update-index --index-version 4\n" + splitAndEdit,
	"split, unedited": "git update-index --split-index",
	"sparse":          "git sparse-checkout set --sparse-index docs",
	"conflict": `git checkout -qb side; echo 1 > a; git commit -qam side
		git checkout -q -; echo 2 > a; git commit -qam main; ! git merge -q side`,
}

const splitAndEdit = `git config splitIndex.maxPercentChange 100; git update-index --split-index
	rm src/n1* docs/z; echo more >> src/x; echo more >> src/n7; echo > added; git add -A`

func sharedIn(repo string) func(string) ([]byte, error) {
	return func(name string) ([]byte, error) { return os.ReadFile(filepath.Join(repo, ".git", name)) }
}

func noShared(string) ([]byte, error) { return nil, fs.ErrNotExist }

func makeRepo(t testing.TB, format, script string) (repo string, index []byte) {
	t.Helper()
	repo = t.TempDir()
	sh(t, repo, "git init -q --object-format="+format+smallTree+script)
	return repo, read(t, repo, ".git/index")
}

func mustParse(t testing.TB, repo string, data []byte) *Index {
	t.Helper()
	index, err := ParseIndex(data, sharedIn(repo))
	if err != nil {
		t.Fatal(err)
	}
	return index
}

func TestIndexAgreesWithGit(t *testing.T) {
	for _, format := range []string{"sha1", "sha256"} {
		for shape, script := range indexShapes {
			t.Run(format+" "+shape, func(t *testing.T) {
				t.Parallel()
				repo, data := makeRepo(t, format, script)
				var got strings.Builder
				for e := range mustParse(t, repo, data).All() {
					fmt.Fprintf(&got, "%06o %s %d\t%s\x00", e.Mode, e.ID, e.Stage, e.Path)
					fmt.Fprintf(&got, "  ctime: %d:%d\n  mtime: %d:%d\n  dev: %d\tino: %d\n  uid: %d\tgid: %d\n  size: %d\n",
						e.Ctime.Unix(), e.Ctime.Nanosecond(), e.Mtime.Unix(), e.Mtime.Nanosecond(), e.Dev, e.Ino, e.UID, e.GID, e.Size)
				}
				want := sh(t, repo, `git ls-files --stage --sparse --debug -z | LC_ALL=C sed 's/\tflags: .*//'`)
				if got.String() != want {
					t.Errorf("got\n%q\nwant\n%q", got.String(), want)
				}
			})
		}
	}
}

func TestIndexQueries(t *testing.T) {
	repo, data := makeRepo(t, "sha1", indexShapes["v3"])
	index := mustParse(t, repo, data)
	for path, want := range map[string][2]bool{
		"a": {true, false}, "caf\xe9": {true, false}, "src/deep/y": {true, false},
		"": {false, true}, "src": {false, true}, "src/deep": {false, true},
		"sr": {}, "src/n": {}, "zzz": {},
	} {
		isFolder := len(slices.Collect(index.Below(path))) > 0
		if _, tracked := index.Lookup(path); [2]bool{tracked, isFolder} != want {
			t.Errorf("%q: tracked %v, folder %v, want %v", path, tracked, isFolder, want)
		}
	}
	if below := slices.Collect(index.Below("src/deep")); len(below) != 1 || below[0].Path != "src/deep/y" {
		t.Errorf("below src/deep: %v", below)
	}
	a, _ := index.Lookup("a")
	added, _ := index.Lookup("new")
	if !a.SkipWorktree || a.IntentToAdd || added.SkipWorktree || !added.IntentToAdd {
		t.Errorf("flags: %+v, %+v", a, added)
	}
	if link, _ := index.Lookup("link"); link.Mode != syscall.S_IFLNK {
		t.Errorf("link has mode %o", link.Mode)
	}
}

func TestIndexTellsWhatHasChanged(t *testing.T) {
	repo, data := makeRepo(t, "sha1", "")
	earlier := mustParse(t, repo, data)
	sh(t, repo, "echo more >> src/x; echo > added; rm a.b; touch -d @1 a; git add -A; git update-index --skip-worktree docs/z")
	now := mustParse(t, repo, read(t, repo, ".git", "index"))
	var changed []string
	for entry := range now.ChangedSince(earlier) {
		changed = append(changed, entry.Path)
	}
	if want := []string{"added", "docs/z", "src/x"}; !slices.Equal(changed, want) {
		t.Errorf("%q have changed, want %q", changed, want)
	}
	if all := slices.Collect(now.ChangedSince(nil)); len(all) != now.Len() {
		t.Errorf("%d of %d entries are new where there was no index", len(all), now.Len())
	}
}

func TestSplitIndexNeedsItsSharedHalf(t *testing.T) {
	_, data := makeRepo(t, "sha1", splitAndEdit)
	if _, err := ParseIndex(data, noShared); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("missing: %v", err)
	}
	if _, err := ParseIndex(data, func(string) ([]byte, error) { return handMade(2, 0, nil), nil }); !errors.Is(err, errSplit) {
		t.Errorf("another's: %v", err)
	}
}

func handMade(version, count uint32, body []byte) []byte {
	header := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32([]byte("DIRC"), version), count)
	return slices.Concat(header, body, make([]byte, 20))
}

// v4Entry drops no byte of the path before it.
func v4Entry(length int, suffix string) []byte {
	return fmt.Appendf(binary.BigEndian.AppendUint16(make([]byte, 60), uint16(min(length, flagPathLength))), "\x00%s\x00", suffix)
}

func TestBadIndexesAreRefused(t *testing.T) {
	const megabyte = 1 << 20
	bomb := slices.Concat(v4Entry(megabyte, strings.Repeat("a", megabyte)), bytes.Repeat(v4Entry(megabyte, ""), 9999))
	endlessRun := "link\x00\x00\x00\x28" + strings.Repeat("i", 20) + "bits\x00\x00\x00\x01\x00\x00\x00\x01\xff\xff\xff\xffrlw."
	for name, c := range map[string]struct {
		data []byte
		want string
	}{
		"empty":             {nil, "no header"},
		"later version":     {handMade(5, 0, nil), "version 5"},
		"too many entries":  {handMade(2, 1<<32-1, nil), "limit of 1000000 entries"},
		"false count":       {handMade(2, 999_999, nil), "corrupt"},
		"too large":         {make([]byte, MaxIndexSize+1), "limit of 128 MiB"},
		"paths that expand": {handMade(4, 10000, bomb), "limit of 128 MiB"},
		"path that escapes": {handMade(4, 1, v4Entry(4, "../x")), "invalid path"},
		"repeated path":     {handMade(4, 2, slices.Concat(v4Entry(1, "a"), v4Entry(1, ""))), "out of order"},
		"needed extension":  {handMade(2, 0, []byte("what\x00\x00\x00\x00")), "corrupt"},
		"endless bitmap":    {handMade(2, 0, []byte(endlessRun)), "does not fit"},
	} {
		_, err := ParseIndex(c.data, func(string) ([]byte, error) { return handMade(2, 0, nil), nil })
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestTruncatedIndexNeverLosesEntries(t *testing.T) {
	repo, data := makeRepo(t, "sha1", "git rm -qr src")
	want := mustParse(t, repo, data).Len()
	for size := range data {
		if index, err := ParseIndex(data[:size], noShared); err == nil && index.Len() != want {
			t.Errorf("%d of %d bytes gave %d of %d entries", size, len(data), index.Len(), want)
		}
	}
}

func FuzzParseIndex(f *testing.F) {
	for _, script := range []string{"", indexShapes["v4"], "git update-index --split-index; git rm -q a.b; echo >> a; git add a"} {
		repo, data := makeRepo(f, "sha1", "git rm -qr src; "+script)
		f.Add(data, []byte(sh(f, repo, "cat .git/sharedindex.* 2>/dev/null || true")))
	}
	f.Fuzz(func(t *testing.T, data, shared []byte) {
		index, err := ParseIndex(data, func(string) ([]byte, error) { return shared, nil })
		if err != nil {
			return
		}
		for entry := range index.All() {
			if found, ok := index.Lookup(entry.Path); !ok || found.Stage > entry.Stage {
				t.Fatalf("%q is listed but not found", entry.Path)
			}
		}
	})
}

func BenchmarkParseIndex(b *testing.B) {
	for _, version := range []string{"2", "4"} {
		repo, data := makeRepo(b, "sha1", `seq 11000 | sed "s|.*|100644 $(git rev-parse :a)\tsrc/some/package/file&.go|" |
			git update-index --index-version `+version+` --index-info`)
		b.Run("v"+version, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				mustParse(b, repo, data)
			}
		})
	}
}
