package gitfiles

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"
)

// The layout is that of gitformat-index(5).
const (
	statSize = 40 // ten 32-bit fields open each entry

	flagExtended   = 0x4000
	flagStageShift = 12
	flagPathLength = 0x0fff

	extendedSkipWorktree = 0x4000
	extendedIntentToAdd  = 0x2000
)

var (
	errCorrupt      = errors.New("the index is corrupt")
	errIndexSize    = fmt.Errorf("the index is over the limit of %d MiB", MaxIndexSize>>20)
	errIndexEntries = fmt.Errorf("the index is over the limit of %d entries", MaxIndexEntries)
)

// record is an entry left in the file's own bytes, since few are ever looked at.
type record struct {
	path     string
	fields   string // the stat data and the object id
	flags    uint16
	extended uint16
}

func (r record) stage() int { return int(r.flags >> flagStageShift & 3) }

func (r record) id() string {
	return r.fields[statSize:]
}

func compareRecords(a, b record) int {
	return cmp.Or(strings.Compare(a.path, b.path), a.stage()-b.stage())
}

func (r record) entry(idSize int) Entry {
	in := reader{rest: r.fields}
	return Entry{
		Path:         r.path,
		Ctime:        time.Unix(int64(in.uint32()), int64(in.uint32())),
		Mtime:        time.Unix(int64(in.uint32()), int64(in.uint32())),
		Dev:          in.uint32(),
		Ino:          in.uint32(),
		Mode:         in.uint32(),
		UID:          in.uint32(),
		GID:          in.uint32(),
		Size:         in.uint32(),
		ID:           ObjectID(in.take(idSize)),
		Stage:        r.stage(),
		SkipWorktree: r.extended&extendedSkipWorktree != 0,
		IntentToAdd:  r.extended&extendedIntentToAdd != 0,
	}
}

// indexFile is one file, which may be only half of an index.
type indexFile struct {
	version         uint32
	idSize          int
	records         []record
	link            string // the split index extension, if any
	resolved        string // the extension with the conflicts that were resolved, if any
	cachesUntracked bool
}

func decodeIndex(data string, idSize int) (*indexFile, error) {
	in := &reader{rest: data[:max(len(data)-idSize, 0)]}
	signature, version, count := in.take(4), in.uint32(), in.uint32()
	switch {
	case len(data) > MaxIndexSize:
		return nil, errIndexSize
	case in.short || signature != "DIRC":
		return nil, fmt.Errorf("%w: it has no header", errCorrupt)
	case version < 2 || version > 4:
		return nil, fmt.Errorf("the index has version %d, and only 2 to 4 are known", version)
	case count > MaxIndexEntries:
		return nil, errIndexEntries
	case int(count) > len(in.rest)/(statSize+idSize):
		return nil, fmt.Errorf("%w: it is too short for %d entries", errCorrupt, count)
	}
	file := &indexFile{version: version, idSize: idSize, records: make([]record, count)}
	if err := file.readRecords(in); err != nil {
		return nil, err
	}
	return file, file.readExtensions(in)
}

func (f *indexFile) readRecords(in *reader) error {
	previous, pathBytes := "", 0
	for i := range f.records {
		r := f.readRecord(in, previous)
		if in.short || int(r.flags&flagPathLength) != min(len(r.path), flagPathLength) {
			return fmt.Errorf("%w: entry %d cannot be read", errCorrupt, i+1)
		}
		if pathBytes += len(r.path); pathBytes > MaxIndexSize {
			return errIndexSize
		}
		f.records[i], previous = r, r.path
	}
	return nil
}

func (f *indexFile) readRecord(in *reader, previous string) record {
	before := len(in.rest)
	r := record{fields: in.take(statSize + f.idSize), flags: in.uint16()}
	if r.flags&flagExtended != 0 {
		r.extended = in.uint16()
	}
	if f.version == 4 {
		// A path is the one before it, less some bytes, plus a suffix.
		kept := len(previous) - in.varint(len(previous))
		r.path = previous[:kept] + in.untilNUL()
		return r
	}
	r.path = in.untilNUL()
	in.take((len(in.rest) - before) & 7) // padding to a multiple of eight
	return r
}

func (f *indexFile) readExtensions(in *reader) error {
	for in.rest != "" {
		name, content := in.take(4), in.take(int(in.uint32()))
		switch {
		case in.short:
			return fmt.Errorf("%w: an extension is cut short", errCorrupt)
		case name == "link":
			f.link = content
		case name == "REUC":
			f.resolved = content
		case name == "UNTR":
			f.cachesUntracked = true
		case name == "sdir": // only announces collapsed folders
		case name[0] < 'A' || name[0] > 'Z': // a capital marks those that may be ignored
			return fmt.Errorf("%w: it needs the unknown extension %q", errCorrupt, name)
		}
	}
	return nil
}

// reader takes big-endian fields off the front of a string. Past the end it
// sets short and yields zero values, so that callers check once.
type reader struct {
	rest  string
	short bool
}

func (r *reader) take(n int) string {
	if n < 0 || n > len(r.rest) {
		r.rest, r.short = "", true
		return ""
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *reader) uint16() uint16 {
	b := r.take(2)
	if b == "" {
		return 0
	}
	return uint16(b[0])<<8 | uint16(b[1])
}

func (r *reader) uint32() uint32 { return uint32(r.uint16())<<16 | uint32(r.uint16()) }
func (r *reader) uint64() uint64 { return uint64(r.uint32())<<32 | uint64(r.uint32()) }

func (r *reader) untilNUL() string {
	text := r.take(strings.IndexByte(r.rest, 0))
	r.take(1)
	return text
}

// varint reads git's offset encoding of a number that may not exceed limit.
func (r *reader) varint(limit int) int {
	for n := int64(0); ; n++ {
		b := r.take(1)
		if b == "" {
			return 0
		}
		if n = n<<7 | int64(b[0]&0x7f); n > int64(limit) {
			r.short = true
			return 0
		}
		if b[0]&0x80 == 0 {
			return int(n)
		}
	}
}
