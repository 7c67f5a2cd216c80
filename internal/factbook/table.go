package factbook

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"time"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/host"
)

// A record is stored as its key and then its fact, high byte first, so that records sort as their bytes do.
const recordSize = len(Key{}) + 8

func (r record) appendTo(data []byte) []byte {
	return binary.BigEndian.AppendUint64(append(data, r.key[:]...), uint64(r.fact))
}

func compareRecords(a, b record) int {
	if order := cmp.Compare(binary.BigEndian.Uint64(a.key[:]), binary.BigEndian.Uint64(b.key[:])); order != 0 {
		return order
	}
	return cmp.Or(bytes.Compare(a.key[:], b.key[:]), cmp.Compare(a.fact, b.fact))
}

// A table is a file of sorted records, which never changes.
type table struct {
	name   tableName
	data   []byte
	mapped bool
}

// A tableName is a random number and then the file's checksum.
type tableName uint64

func (n tableName) String() string { return fmt.Sprintf("table-%016x", uint64(n)) }

func (n tableName) in(folder string) string { return filepath.Join(folder, n.String()) }

func newTable(records []record) table {
	slices.SortFunc(records, compareRecords)
	t := table{data: make([]byte, 0, len(records)*recordSize)}
	for _, r := range slices.Compact(records) {
		t.data = r.appendTo(t.data)
	}
	t.name = tableName(rand.Uint32())<<32 | tableName(crc32.ChecksumIEEE(t.data))
	return t
}

func mapTable(folder string, name tableName) (table, error) {
	file, err := os.Open(name.in(folder))
	if os.IsNotExist(err) {
		return table{}, errDamaged
	}
	if err != nil {
		return table{}, err
	}
	defer file.Close()
	var st unix.Stat_t
	if err := unix.Fstat(int(file.Fd()), &st); err != nil {
		return table{}, err
	}
	if st.Size == 0 {
		return table{}, errDamaged
	}
	t := table{name: name, mapped: true}
	if t.data, err = unix.Mmap(int(file.Fd()), 0, int(st.Size), unix.PROT_READ, unix.MAP_SHARED); err != nil {
		return table{}, err
	}
	if err := t.check(folder, &st); err != nil {
		t.release()
		return table{}, err
	}
	return t, nil
}

// check reads all of a table, unless that was done since the file last changed and the machine last started.
// A power cut can damage it, since nothing waits for the disk.
func (t table) check(folder string, st *unix.Stat_t) error {
	compare := func() ([]byte, error) {
		if crc32.ChecksumIEEE(t.data) != uint32(t.name) {
			return nil, errDamaged
		}
		return nil, nil
	}
	boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if changed := time.Unix(st.Ctim.Unix()); err != nil || time.Since(changed) < host.Tick(changed) {
		_, err = compare()
		return err
	}
	_, err = recall(folder, t.name.String()+checkedSuffix, sha256.Sum256(fmt.Append(boot, st.Dev, st.Ino, st.Size, st.Ctim)), compare)
	return err
}

func (t table) release() {
	if t.mapped {
		_ = unix.Munmap(t.data) // It fails only for what is not mapped.
	}
}

func (t table) len() int { return len(t.data) / recordSize }

func (t table) fact(i int) Fact {
	return Fact(binary.BigEndian.Uint64(t.data[i*recordSize+len(Key{}):]))
}

func (t table) record(i int) record { return record{Key(t.data[i*recordSize:]), t.fact(i)} }

func (t table) appendKeys(keys []byte, wanted func(Fact) bool) []byte {
	for i := range t.len() {
		if wanted(t.fact(i)) {
			keys = append(keys, t.data[i*recordSize:][:len(Key{})]...)
		}
	}
	return keys
}

// search returns the place of the first record that is not below r.
func (t table) search(r record) int {
	start := binary.BigEndian.Uint64(r.key[:])
	notBelow := func(i int) bool {
		there := binary.BigEndian.Uint64(t.data[i*recordSize:])
		return there > start || there == start && compareRecords(t.record(i), r) >= 0
	}
	// Keys are hashes as a rule, so one's value tells its place, and how far off that is tells it better.
	const near = 32
	place := func(value uint64) int { return int(value >> 32 * uint64(t.len()) >> 32) }
	guess := place(start)
	guess += guess - place(binary.BigEndian.Uint64(t.data[guess*recordSize:]))
	low, high := guess-near, guess+near
	if low < 0 || high >= t.len() || notBelow(low) || !notBelow(high) {
		low, high = 0, t.len()
	}
	return low + sort.Search(high-low, func(i int) bool { return notBelow(low + i) })
}

func (t table) has(r record) bool {
	i := t.search(r)
	return i < t.len() && t.record(i) == r
}

func (t table) facts(key Key, facts []Fact) []Fact {
	for i := t.search(record{key: key}); i < t.len() && t.record(i).key == key; i++ {
		facts = append(facts, t.fact(i))
	}
	return facts
}
