package gitfiles

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"math"
	"strings"
)

// The functions here give a ref's value as a loose ref has it: an id in hexadecimal, or "ref: " and another ref's name.

// PackedRef finds a ref in a packed-refs file, and returns "" if it is not there.
func PackedRef(data []byte, name string) string {
	for line := range strings.Lines(string(data)) {
		if id, ref, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " "); ref == name {
			return id
		}
	}
	return ""
}

var errReftable = errors.New("a reftable is damaged, or of an unknown version")

// ReftableRef finds a ref in one table of a stack. It is found, with an empty value, if the table deletes it.
func ReftableRef(data []byte, name string) (value string, found bool, err error) {
	err = ReftableRefs(data, func(ref, its string) bool {
		if found = ref == name; found {
			value = its
		}
		return !found
	})
	return value, found, err
}

// ReftableRefs visits the refs in one table, until visit returns false.
func ReftableRefs(data []byte, visit func(name, value string) bool) error {
	text := string(data)
	in, idSize := &reader{rest: text}, sha1.Size
	signature := in.take(5)
	in.take(3 + 8 + 8) // the size of a block, and the range of updates
	switch {
	case signature == "REFT\x02" && in.take(4) == "s256":
		idSize = sha256.Size
	case signature != "REFT\x01" && signature != "REFT\x02":
		return errReftable
	}
	// The first block's length takes in the header. The blocks of refs come before all others.
	for start := 0; strings.HasPrefix(in.rest, "r"); start = len(text) - len(in.rest) {
		length := int(in.uint32() & (1<<24 - 1))
		block := in.take(start + length - (len(text) - len(in.rest)))
		if more, err := refsInBlock(block, idSize, visit); !more {
			return err
		}
		in.rest = strings.TrimLeft(in.rest, "\x00")
	}
	return nil
}

func refsInBlock(block string, idSize int, visit func(name, value string) bool) (more bool, err error) {
	// Each name is part of the one before, plus a suffix. A longer one could not be a file's, and would cost a copy for each record.
	const maxName = 4096
	if len(block) < 2 {
		return false, errReftable
	}
	restarts := int((&reader{rest: block[len(block)-2:]}).uint16())
	in := &reader{rest: (&reader{rest: block}).take(len(block) - 2 - 3*restarts)}
	for ref := ""; in.rest != ""; {
		kept, head := in.varint(len(ref)), in.varint(maxName<<3)
		ref = ref[:kept] + in.take(head>>3)
		in.varint(math.MaxInt32) // the update that made it
		var value string
		switch kind := head & 7; kind {
		case 0: // deleted
		case 1, 2: // A tag's is followed by what it peels to.
			value = hex.EncodeToString([]byte(in.take(idSize)))
			in.take((kind - 1) * idSize)
		case 3:
			value = "ref: " + in.take(in.varint(maxName))
		default:
			in.short = true
		}
		if in.short || len(ref) > maxName {
			return false, errReftable
		}
		if !visit(ref, value) {
			return false, nil
		}
	}
	return true, nil
}
