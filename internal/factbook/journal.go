package factbook

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/denyfs/denyfs/internal/dirs"
	"github.com/denyfs/denyfs/internal/host"
)

// A journal starts with a line that has the format's version. Frames follow, each a length, a checksum and that many bytes.
// The first is the head. Each other has the number of its notes, the notes with their lengths, and then records.
const (
	signature   = "denyfs facts "
	version     = "1"
	firstLine   = signature + version + "\n"
	journalName = "journal"
	frameHeader = 8
	// maxHead is room for a head with 500 tables.
	maxHead = 4096
)

var errDamaged = errors.New("the book is damaged")

// A head is a random number that is kept for as long as the book is, and then the names of the tables.
type head []uint64

func (h head) encode() []byte {
	body, _ := binary.Append(nil, binary.BigEndian, []uint64(h)) // It fails only for a type of no fixed size.
	return appendFrame([]byte(firstLine), body)
}

func appendFrame(data, body []byte) []byte {
	data = binary.BigEndian.AppendUint32(data, uint32(len(body)))
	return append(binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(body)), body...)
}

// cutFrame returns no body unless data starts with a whole frame.
func cutFrame(data []byte) (body, rest []byte) {
	if len(data) < frameHeader {
		return nil, data
	}
	end := frameHeader + int(binary.BigEndian.Uint32(data))
	if end > len(data) || crc32.ChecksumIEEE(data[frameHeader:end]) != binary.BigEndian.Uint32(data[4:]) {
		return nil, data
	}
	return data[frameHeader:end], data[end:]
}

func appendBatch(data []byte, notes []string, records []record) []byte {
	body := binary.AppendUvarint(nil, uint64(len(notes)))
	for _, note := range notes {
		body = append(binary.AppendUvarint(body, uint64(len(note))), note...)
	}
	for _, r := range records {
		body = r.appendTo(body)
	}
	return appendFrame(data, body)
}

func (b *Book) takeBatch(body []byte) error {
	count, n := binary.Uvarint(body)
	if len(b.notes) == 0 { // Growing takes longer than filling.
		b.noted = make(map[string]bool, min(count, uint64(len(body))))
	}
	for ; count > 0 && n > 0; count-- {
		body = body[n:]
		var size uint64
		if size, n = binary.Uvarint(body); n <= 0 || size > uint64(len(body)-n) {
			return errDamaged
		}
		b.takeNote(string(body[n : n+int(size)]))
		n += int(size)
	}
	if n <= 0 {
		return errDamaged
	}
	records := table{data: body[n:]}
	for i := range records.len() {
		b.take(records.record(i))
	}
	return nil
}

// Sync reads what other processes have added, and saves what this one has. The folder is made once there is something to save.
func (b *Book) Sync() error {
	if b.folder == "" {
		b.unsaved, b.unsavedNotes = nil, nil
		if b.Full() {
			b.replaceRecent(newTable(b.recent), len(b.tables))
		}
		return nil
	}
	lock, err := b.lock()
	if lock == nil {
		return err
	}
	defer lock.Close()
	if err = b.syncLocked(); !errors.Is(err, errDamaged) {
		return err
	}
	b.Close()
	names, _ := lock.Readdirnames(-1) // What is left behind only takes room.
	for _, name := range names {
		if err := os.Remove(filepath.Join(b.folder, name)); err != nil {
			return err
		}
	}
	return ErrRestarted
}

func (b *Book) hasUnsaved() bool { return len(b.unsaved)+len(b.unsavedNotes) > 0 }

// lock returns nothing if there is no folder and no need of one.
func (b *Book) lock() (*os.File, error) {
	deadline := time.Now().Add(host.Patience)
	lock, err := dirs.Lock(b.folder, deadline)
	switch {
	case !os.IsNotExist(err):
		return lock, err
	case !b.hasUnsaved() && b.head == nil:
		return nil, nil
	}
	if err := os.MkdirAll(b.folder, 0o700); err != nil {
		return nil, err
	}
	return dirs.Lock(b.folder, deadline)
}

func (b *Book) syncLocked() error {
	journal, err := os.OpenFile(filepath.Join(b.folder, journalName), os.O_RDWR, 0)
	switch {
	case os.IsNotExist(err) && b.head != nil:
		b.Close()
		return ErrRestarted
	case os.IsNotExist(err):
		return b.rewrite(head{rand.Uint64()})
	case err != nil:
		return err
	}
	defer journal.Close()
	if err := b.readFrom(journal); err != nil {
		return err
	}
	if len(b.recent) >= settleAt {
		return b.rewrite(b.head[:1])
	}
	if !b.hasUnsaved() {
		return nil
	}
	batch := appendBatch(nil, b.unsavedNotes, b.unsaved)
	if _, err := journal.WriteAt(batch, b.read); err != nil {
		return err
	}
	b.read, b.unsaved, b.unsavedNotes = b.read+int64(len(batch)), nil, nil
	return nil
}

// readFrom takes in what is new, and cuts off a frame that was not written whole.
func (b *Book) readFrom(journal *os.File) error {
	if err := b.readHead(journal); err != nil {
		return err
	}
	size, err := journal.Seek(0, io.SeekEnd)
	if err != nil || size == b.read {
		return err
	}
	if size < b.read {
		return errDamaged
	}
	b.readings++
	data := make([]byte, size-b.read)
	if _, err := journal.ReadAt(data, b.read); err != nil {
		return err
	}
	for body, rest := cutFrame(data); len(body) > 0; body, rest = cutFrame(rest) {
		if err := b.takeBatch(body); err != nil {
			return err
		}
		b.read = size - int64(len(rest))
	}
	if b.read < size {
		return journal.Truncate(b.read)
	}
	return nil
}

func (b *Book) readHead(journal *os.File) error {
	data := make([]byte, maxHead)
	n, err := journal.ReadAt(data, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	line, data, _ := bytes.Cut(data[:n], []byte("\n"))
	if its, isBook := bytes.CutPrefix(line, []byte(signature)); isBook && string(its) != version {
		return fmt.Errorf("%s is of version %.10q, which needs a newer denyfs", journal.Name(), its)
	}
	body, rest := cutFrame(data)
	var now head
	for ; len(body) >= 8; body = body[8:] {
		now = append(now, binary.BigEndian.Uint64(body))
	}
	switch {
	case now == nil:
		return errDamaged
	case slices.Equal(now, b.head):
		return nil
	case b.head != nil && now[0] != b.head[0]:
		b.Close()
		return ErrRestarted
	}
	if err := b.mapTables(now[1:]); err != nil {
		return err
	}
	b.head, b.read, b.allChanged = now, int64(n-len(rest)), true
	b.readings++
	b.forgetRecent()
	for _, r := range b.unsaved {
		b.take(r)
	}
	return nil
}

func (b *Book) mapTables(names []uint64) error {
	for i, name := range names {
		if i < len(b.tables) && b.tables[i].name == tableName(name) {
			continue
		}
		t, err := mapTable(b.folder, tableName(name))
		if err != nil {
			return err
		}
		b.putTable(t, i)
	}
	return nil
}

// putTable makes t the last table, at a place in the list.
func (b *Book) putTable(t table, place int) {
	for _, old := range b.tables[place:] {
		old.release()
	}
	b.tables = append(b.tables[:place], t)
}

func (b *Book) replaceRecent(t table, place int) {
	b.putTable(t, place)
	b.forgetRecent()
}

func (b *Book) forgetRecent() {
	b.recent, b.earlier, b.latest, b.isRecent = nil, nil, map[Key]int32{}, map[record]struct{}{}
}

// rewrite replaces the journal. If the recent facts are many, they go into a table, along with the last one if that is small.
func (b *Book) rewrite(start head) error {
	var merged []table
	if len(b.recent) >= settleAt {
		records, place := slices.Clone(b.recent), len(b.tables)
		if place > 0 && b.tables[place-1].len() < maxRecent {
			place--
			merged = slices.Clone(b.tables[place:])
			for i := range merged[0].len() {
				records = append(records, merged[0].record(i))
			}
		}
		t := newTable(records)
		err := os.WriteFile(t.name.in(b.folder), t.data, 0o600)
		if err == nil {
			t, err = mapTable(b.folder, t.name)
		}
		if err != nil {
			return err
		}
		b.replaceRecent(t, place)
	}
	next := slices.Clone(start)
	for _, t := range b.tables {
		next = append(next, uint64(t.name))
	}
	data := appendBatch(next.encode(), b.notes, b.recent)
	if err := b.replaceJournal(data); err != nil {
		b.Close() // It has a table that no journal names.
		return errors.Join(err, ErrRestarted)
	}
	b.head, b.read, b.unsaved, b.unsavedNotes = next, int64(len(data)), nil, nil
	for _, t := range merged {
		_, _ = os.Remove(t.name.in(b.folder)), os.Remove(t.name.in(b.folder)+checkedSuffix) // What stays only takes room.
	}
	return nil
}

// replaceJournal does not wait for the disk, since git waits for it. The folder's lock makes one temporary name enough.
func (b *Book) replaceJournal(data []byte) error {
	path := filepath.Join(b.folder, journalName)
	if err := os.WriteFile(path+".new", data, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}
