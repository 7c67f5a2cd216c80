package objects

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/denyfs/denyfs/internal/host"
)

const versions = `for i in 1 2 3 4 5; do mkdir -p d; seq $((i * 90)) > d/f; echo $i > g$i; git add -A; git commit -qm $i; done; git tag -am t t`

func sh(t testing.TB, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=a", "GIT_AUTHOR_EMAIL=a@example.com", "GIT_COMMITTER_NAME=a", "GIT_COMMITTER_EMAIL=a@example.com",
	}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

func repository(t testing.TB, format, then string) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	sh(t, dir, "git init -q -b main --object-format="+format+"; "+versions+"; "+then)
	return dir
}

func TestReadsEveryObjectAsGitDoes(t *testing.T) {
	for _, format := range []string{"sha1", "sha256"} {
		for name, packing := range map[string]string{
			"loose": "true", "deltas by offset": "git repack -adq", "deltas by id": "git -c repack.useDeltaBaseOffset=false repack -adq",
			"large offsets": `git repack -adq; p=$(echo .git/objects/pack/*.pack); rm ${p%pack}idx; git index-pack --index-version=2,100 $p`,
		} {
			t.Run(format+" "+name, func(t *testing.T) {
				dir := repository(t, format, packing)
				s := Open(host.Machine, dir+"/.git/objects")
				defer s.Rest()
				packs, err := s.ListPacks()
				if err != nil {
					t.Fatal(err)
				}
				var got strings.Builder
				for text := range strings.FieldsSeq(sh(t, dir, "git cat-file --batch-all-objects --batch-check='%(objectname)'")) {
					id, _ := ParseID(text)
					kind, data, err := s.Read(id)
					if err != nil {
						t.Fatal(err)
					}
					fmt.Fprintf(&got, "%s %s %d\n%s\n", text, kindNames[kind], len(data), data)
				}
				if got.String() != sh(t, dir, "git cat-file --batch-all-objects --batch") {
					t.Error("the objects differ from git's")
				}
				for _, p := range packs {
					if err := readAll(p); err != nil {
						t.Error(err)
					}
				}
			})
		}
	}
}

// readAll checks each entry against its id, and against what the layout says of it.
func readAll(p *Pack) error {
	l, err := p.Layout()
	if err != nil {
		return err
	}
	for i, position := range l.Positions {
		id, _ := p.ID(int(position))
		size, _ := p.Size(l.Offsets[i])
		err = errors.Join(err, p.With(l.Offsets[i], func(o Object) error {
			if same, err := o.Is(id, io.Discard); !same || o.Kind != l.Kinds[i] || o.Size != size {
				return fmt.Errorf("entry %d is not %s: %w", i, id, err)
			}
			return nil
		}))
	}
	return err
}

func TestBlobIsCheckedAgainstItsID(t *testing.T) {
	dir := repository(t, "sha1", "true")
	stores, id := []string{dir + "/none", dir + "/.git/objects"}, BlobID(20, []byte("1\n"))
	if data, err := ReadBlob(host.Machine, stores, id); string(data) != "1\n" {
		t.Fatalf("got %q, %v", data, err)
	}
	path := Open(host.Machine, stores[1]).LoosePath(id)
	if err := errors.Join(os.Remove(path), os.WriteFile(path, LooseBlob([]byte("2\n")), 0o644)); err != nil {
		t.Fatal(err)
	}
	if _, err := ReadBlob(host.Machine, stores, id); !errors.Is(err, ErrCorrupt) {
		t.Errorf("other bytes: %v", err)
	}
	if _, err := ReadBlob(host.Machine, stores, BlobID(20, []byte("none"))); !errors.Is(err, ErrMissing) {
		t.Errorf("no such blob: %v", err)
	}
}

func TestLooseBlobHasItsStatedSize(t *testing.T) {
	for _, size := range []int{0, 1, 65523, 65524, 65525, 200_000} {
		content := bytes.Repeat([]byte("x"), size)
		file := LooseBlob(content)
		err := WithLoose(bytes.NewReader(file), func(o Object) error {
			if same, err := o.Is(BlobID(32, content), io.Discard); !same {
				return fmt.Errorf("it reads as other bytes: %w", err)
			}
			return nil
		})
		if err != nil || int64(len(file)) != LooseBlobSize(int64(size)) {
			t.Errorf("%d bytes make %d, not %d: %v", size, len(file), LooseBlobSize(int64(size)), err)
		}
	}
}

func TestDeltaCannotAskForMuchMemory(t *testing.T) {
	if _, err := applyDelta([]byte("x"), []byte("\x01\xff\xff\xff\xff\x7f")); !errors.Is(err, ErrTooLarge) {
		t.Error(err)
	}
}

func TestLoopOfDeltasEnds(t *testing.T) {
	if err := Inherit(&Layout{Bases: []int32{1, 0}}, make([]Kind, 2)); !errors.Is(err, ErrTooLarge) {
		t.Error(err)
	}
}

func FuzzPack(f *testing.F) {
	for _, byOffset := range []string{"true", "false"} {
		dir := repository(f, "sha1", "git -c repack.useDeltaBaseOffset="+byOffset+" repack -adq")
		f.Add([]byte(sh(f, dir, "cat .git/objects/pack/*.pack")), []byte(sh(f, dir, "cat .git/objects/pack/*.idx")))
	}
	dir := repository(f, "sha1", "true") + "/.git/objects"
	f.Fuzz(func(t *testing.T, pack, index []byte) {
		if err := errors.Join(os.WriteFile(dir+"/pack/p.pack", pack, 0o644), os.WriteFile(dir+"/pack/p.idx", index, 0o644)); err != nil {
			t.Fatal(err)
		}
		s := Open(host.Machine, dir)
		defer s.Rest()
		packs, _ := s.ListPacks()
		for _, p := range packs {
			_ = readAll(p) // It must end, and not panic.
		}
	})
}

func FuzzObject(f *testing.F) {
	f.Add(LooseBlob([]byte("text")))
	f.Add([]byte("\x04\x06\x90\x04\x02ab"))
	f.Add([]byte("100644 a\x0001234567890123456789"))
	f.Add([]byte("tree " + strings.Repeat("0", 40) + "\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		_ = WithLoose(bytes.NewReader(data), func(o Object) error {
			content, err := o.Bytes(1 << 20)
			if err == nil && int64(len(content)) != o.Size {
				t.Errorf("%d bytes of %d", len(content), o.Size)
			}
			return err
		})
		_, _ = applyDelta([]byte("base"), data)
		Links(data)
		for e, ok := FirstEntry(data, 20); ok; e, ok = FirstEntry(data, 20) {
			data = data[len(e.Raw):]
		}
	})
}

func TestAFileIsABlobOnlyWithAllItsBytes(t *testing.T) {
	for _, format := range []string{"sha1", "sha256"} {
		dir := repository(t, format, "echo a > a")
		id, _ := ParseID(strings.TrimSpace(sh(t, dir, "git hash-object a")))
		st, err := host.Machine.Lstat(dir + "/a")
		if err != nil {
			t.Fatal(err)
		}
		file := host.Machine.Subject(dir+"/a", st)
		for content, want := range map[string]bool{`a\n`: true, `b\n`: false, "a": false, `a\nmore`: false} {
			sh(t, dir, "printf '"+content+"' > a")
			if got := IsBlob(host.Machine, file, id); got != want {
				t.Errorf("%s %q: got %v", format, content, got)
			}
		}
		sh(t, dir, "rm a")
		if IsBlob(host.Machine, file, id) || IsBlob(host.Machine, host.Machine.Subject(dir+"/a", nil), id) {
			t.Error("a file that cannot be read is the blob")
		}
	}
}
