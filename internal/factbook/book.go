// Package factbook keeps facts about keys, and notes, in a folder that several processes may share. Nothing is ever
// taken out, so processes need agree on nothing but the order of their appends.
//
// What is recent is in a journal, and in memory. The rest is in sorted tables, which are mapped, so memory does not
// grow with the number of facts. After a crash a book has all that was added up to some moment. One that is
// damaged in any other way starts again empty.
package factbook

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
)

const (
	// maxRecent bounds the facts that are in memory, and settleAt those that the next process must read from the journal.
	maxRecent = 1 << 18
	settleAt  = 1 << 13
	// maxChanged bounds the keys that [Book.Changes] tells apart.
	maxChanged = 1 << 15
)

// ErrRestarted says that the folder was emptied, and with it all that the book had. It can be used again.
var ErrRestarted = errors.New("the book has been started again")

// A Key is what facts are about.
type Key [20]byte

// A Fact means whatever its writer does.
type Fact uint64

type record struct {
	key  Key
	fact Fact
}

// A Book is for one goroutine at a time.
type Book struct {
	folder string
	// head is the start of the journal that was last read, and read how much of it has been.
	head head
	read int64

	tables []table
	// recent has the facts that no table does. latest leads to a key's last, and each earlier to the one before. Both count from 1.
	recent  []record
	earlier []int32
	latest  map[Key]int32
	// isRecent has the same, since one key can have any number of facts.
	isRecent map[record]struct{}

	notes []string
	noted map[string]bool

	unsaved      []record
	unsavedNotes []string

	changed    []Key
	allChanged bool
	readings   int
}

// Open reads nothing until [Book.Sync]. With no folder, the book is in memory alone.
func Open(folder string) *Book {
	return &Book{folder: folder, latest: map[Key]int32{}, isRecent: map[record]struct{}{}, noted: map[string]bool{}}
}

// Close forgets all that was read, and all that was not saved.
func (b *Book) Close() {
	for _, t := range b.tables {
		t.release()
	}
	*b = *Open(b.folder)
}

// Facts appends a key's facts to a list. One may be there twice.
func (b *Book) Facts(key Key, facts []Fact) []Fact {
	for i := b.latest[key]; i > 0; i = b.earlier[i-1] {
		facts = append(facts, b.recent[i-1].fact)
	}
	for _, t := range b.tables {
		facts = t.facts(key, facts)
	}
	return facts
}

// Has reports whether a fact is known of a key.
func (b *Book) Has(key Key, fact Fact) bool {
	r := record{key, fact}
	_, recent := b.isRecent[r]
	return recent || slices.ContainsFunc(b.tables, func(t table) bool { return t.has(r) })
}

// Add makes a fact known. Call [Book.Sync] once the book is [Book.Full].
func (b *Book) Add(key Key, fact Fact) {
	if r := (record{key, fact}); !b.Has(key, fact) {
		b.take(r)
		b.unsaved = append(b.unsaved, r)
	}
}

func (b *Book) take(r record) {
	b.recent, b.earlier = append(b.recent, r), append(b.earlier, b.latest[r.key])
	b.latest[r.key], b.isRecent[r] = int32(len(b.recent)), struct{}{}
	if b.allChanged = b.allChanged || len(b.changed) == maxChanged; !b.allChanged {
		b.changed = append(b.changed, r.key)
	}
}

// Full reports whether the facts in memory have reached their bound.
func (b *Book) Full() bool { return len(b.recent) >= maxRecent }

// Select returns the key of each fact that is wanted. What the tables have is kept for the next call with the same question,
// so that must tell this test from any other.
func (b *Book) Select(question []byte, wanted func(Fact) bool) (keys []Key) {
	for _, r := range b.recent {
		if wanted(r.fact) {
			keys = append(keys, r.key)
		}
	}
	if len(b.tables) == 0 {
		return keys
	}
	var names []tableName
	for _, t := range b.tables {
		names = append(names, t.name)
	}
	selection, _ := recall(b.folder, selectionName, sha256.Sum256(fmt.Appendf(nil, "%s %s", names, question)), func() (found []byte, _ error) {
		for _, t := range b.tables {
			found = t.appendKeys(found, wanted)
		}
		return found, nil
	})
	for key := range slices.Chunk(selection, len(Key{})) {
		keys = append(keys, Key(key))
	}
	return keys
}

// Changes returns the keys that have gained a fact since the last call, or else that any may have.
func (b *Book) Changes() (keys []Key, all bool) {
	keys, all = b.changed, b.allChanged
	b.changed, b.allChanged = nil, false
	return keys, all
}

// Readings returns a number that rises whenever facts are read from the disk, and so may have come from another process.
func (b *Book) Readings() int { return b.readings }

// Note keeps a text, unless it is there already.
func (b *Book) Note(text string) {
	if !b.noted[text] {
		b.takeNote(text)
		b.unsavedNotes = append(b.unsavedNotes, text)
	}
}

func (b *Book) takeNote(text string) {
	if !b.noted[text] {
		b.noted[text], b.notes = true, append(b.notes, text)
	}
}

// Noted reports whether a text is among the notes.
func (b *Book) Noted(text string) bool { return b.noted[text] }

// Notes returns all of them. Later calls only add to the end.
func (b *Book) Notes() []string { return b.notes }
