package factbook

import (
	"crypto/sha1"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/denyfs/denyfs/internal/host"
)

func keyOf(n int) Key { return sha1.Sum(fmt.Append(nil, n)) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fill adds a fact and a note for each number in a range.
func fill(t testing.TB, b *Book, from, to int) {
	t.Helper()
	for n := from; n < to; n++ {
		b.Add(keyOf(n), Fact(n))
		b.Note(fmt.Sprint(n % 10))
	}
	must(t, b.Sync())
}

// expect checks that a book has the facts of the numbers below a count, and no others.
func expect(t *testing.T, b *Book, count int) {
	t.Helper()
	must(t, b.Sync())
	for n := range count {
		if facts := slices.Compact(b.Facts(keyOf(n), nil)); !slices.Equal(facts, []Fact{Fact(n)}) {
			t.Fatalf("of %d, it has %v", n, facts)
		}
	}
	if more := b.Select(fmt.Append(nil, count), func(f Fact) bool { return f >= Fact(count) }); more != nil || len(b.Notes()) != min(count, 10) {
		t.Fatalf("it has %d facts too many, and the notes %q", len(more), b.Notes())
	}
}

func TestProcessesShareABook(t *testing.T) {
	folder := t.TempDir() + "/book"
	writers, count := []*Book{Open(folder), Open(folder)}, 0
	for turn, size := range []int{10, 3, settleAt, 5, settleAt, maxRecent, 7, settleAt} {
		fill(t, writers[turn%2], count, count+size)
		count += size
	}
	for _, b := range append(writers, Open(folder)) {
		expect(t, b, count)
		b.Close()
	}
}

func TestBookInMemory(t *testing.T) {
	b := Open("")
	fill(t, b, 0, maxRecent)
	fill(t, b, maxRecent, maxRecent+5)
	expect(t, b, maxRecent+5)
}

func TestChangesAreThoseOfOthersToo(t *testing.T) {
	folder := t.TempDir()
	one, other := Open(folder), Open(folder)
	fill(t, one, 0, 1)
	one.Changes()
	fill(t, other, 1, 2)
	fill(t, one, 2, 3)
	if keys, all := one.Changes(); all || !slices.Equal(keys, []Key{keyOf(2), keyOf(1)}) {
		t.Errorf("got %x, %t", keys, all)
	}
}

func TestHalfAnAppendIsDropped(t *testing.T) {
	folder := t.TempDir()
	b := Open(folder)
	fill(t, b, 0, 10)
	fill(t, b, 10, 20)
	must(t, os.Truncate(filepath.Join(folder, journalName), b.read-1))
	b = Open(folder)
	expect(t, b, 10)
	fill(t, b, 10, 11)
	expect(t, Open(folder), 11)
}

func TestDamagedBookStartsAgain(t *testing.T) {
	for name, damage := range map[string]func(journal, table string) error{
		"no table":      func(_, table string) error { return os.Remove(table) },
		"a wrong table": func(_, table string) error { return os.WriteFile(table, make([]byte, recordSize), 0o600) },
		"no head":       func(journal, _ string) error { return os.Truncate(journal, 0) },
	} {
		t.Run(name, func(t *testing.T) {
			folder := t.TempDir()
			b := Open(folder)
			fill(t, b, 0, settleAt)
			table := b.tables[0].name.in(folder)
			b.Close()
			must(t, damage(filepath.Join(folder, journalName), table))
			if err := b.Sync(); !errors.Is(err, ErrRestarted) {
				t.Fatal(err)
			}
			fill(t, b, 0, 3)
			expect(t, Open(folder), 3)
		})
	}
}

// settle waits until the files of a book are older than the clock's tick.
func settle() { time.Sleep(2 * host.Tick(time.Unix(0, 1))) }

func TestLaterOpenReadsNoTableWhole(t *testing.T) {
	folder, tests := t.TempDir(), 0
	fill(t, Open(folder), 0, settleAt)
	settle()
	selected := func(fact Fact) []Key {
		b := Open(folder)
		defer b.Close()
		must(t, b.Sync())
		tests = 0
		return b.Select(fmt.Append(nil, fact), func(f Fact) bool { tests++; return f == fact })
	}
	for _, step := range []struct {
		fact  Fact
		tests int
	}{{5, settleAt}, {5, 0}, {6, settleAt}} {
		if keys := selected(step.fact); !slices.Equal(keys, []Key{keyOf(int(step.fact))}) || tests != step.tests {
			t.Errorf("for %d it found %x with %d tests", step.fact, keys, tests)
		}
	}
	b := Open(folder)
	b.Add(keyOf(-1), 6)
	fill(t, b, settleAt, 2*settleAt)
	if keys := selected(6); len(keys) != 2 {
		t.Errorf("in a new table it found %x", keys)
	}
}

func TestTableThatChangesAfterItsCheckIsCheckedAgain(t *testing.T) {
	folder := t.TempDir()
	b := Open(folder)
	fill(t, b, 0, settleAt)
	table := b.tables[0].name.in(folder)
	b.Close()
	settle()
	expect(t, b, settleAt)
	b.Close()
	_, err := os.Stat(table + checkedSuffix)
	must(t, err)
	must(t, os.WriteFile(table, make([]byte, settleAt*recordSize), 0o600))
	settle()
	if err := b.Sync(); !errors.Is(err, ErrRestarted) {
		t.Fatal(err)
	}
}

func TestNewerBookIsLeftAlone(t *testing.T) {
	journal := filepath.Join(t.TempDir(), journalName)
	must(t, os.WriteFile(journal, []byte(signature+"2\n"), 0o600))
	if err := Open(filepath.Dir(journal)).Sync(); err == nil || !strings.Contains(err.Error(), "newer denyfs") {
		t.Error(err)
	}
	_, err := os.Stat(journal)
	must(t, err)
}

// The sample has the numbers below 3 in a table, and those below 12 in the journal.
func TestVersion1Opens(t *testing.T) {
	folder := t.TempDir()
	must(t, os.CopyFS(folder, os.DirFS("testdata/version1")))
	b := Open(folder)
	must(t, b.Sync())
	if kept := b.Select([]byte("three"), func(Fact) bool { return false }); !slices.Equal(kept, []Key{keyOf(3)}) {
		t.Errorf("the kept selection is %x", kept)
	}
	expect(t, b, 12)
	expect(t, Open(folder), 12) // With what the first has kept.
}

func FuzzBatch(f *testing.F) {
	f.Add(appendBatch(nil, []string{"note"}, []record{{keyOf(1), 1}})[frameHeader:])
	f.Fuzz(func(t *testing.T, body []byte) {
		b := Open("")
		if err := b.takeBatch(body); err == nil && len(b.recent)*recordSize > len(body) {
			t.Errorf("%d records from %d bytes", len(b.recent), len(body))
		}
	})
}
