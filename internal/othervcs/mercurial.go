package othervcs

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
)

var errCorrupt = errors.New("its dirstate is corrupt")

// mercurialRecordsMissing looks for addremove, --addremove, --after and -A. hg takes any unambiguous start of a name.
func mercurialRecordsMissing(arguments []string) bool {
	return slices.ContainsFunc(arguments, func(argument string) bool {
		word := strings.TrimLeft(argument, "-")
		abbreviates := func(name string) bool { return strings.HasPrefix(name, word) }
		switch dashes := len(argument) - len(word); dashes {
		case 0:
			return len(word) > len("add") && abbreviates("addremove")
		case 1:
			options, _, _ := strings.Cut(word, "m") // The message may follow.
			return strings.Contains(options, "A")
		default:
			return len(word) > 1 && (abbreviates("addremove") || abbreviates("after"))
		}
	})
}

func mercurialTracked(read Reader) ([]string, error) {
	dirstate, err := read(".hg/dirstate")
	if err != nil || len(dirstate) == 0 {
		return nil, err
	}
	if docket, isTree := bytes.CutPrefix(dirstate, []byte("dirstate-v2\n")); isTree {
		return treeDirstate(docket, read)
	}
	return flatDirstate(dirstate)
}

// flatDirstate reads version 1: two parents, then each file's header and name.
func flatDirstate(data []byte) (paths []string, _ error) {
	var parents [40]byte
	at, err := binary.Decode(data, binary.BigEndian, &parents)
	for err == nil && at < len(data) {
		var entry struct {
			State    byte
			_        [12]byte
			NameSize uint32
		}
		size, err := binary.Decode(data[at:], binary.BigEndian, &entry)
		if at += size; err != nil || int(entry.NameSize) > len(data)-at {
			return nil, errCorrupt
		}
		path, _, _ := strings.Cut(string(data[at:][:entry.NameSize]), "\x00") // The source of a copy follows.
		if at += int(entry.NameSize); entry.State != 'r' {
			paths = append(paths, path)
		}
	}
	return paths, err
}

// A span is a run of nodes in the data file of version 2.
type span struct{ At, Count uint32 }

type node struct {
	PathAt   uint32
	PathSize uint16
	_        [8]byte
	Children span
	_        [8]byte
	Flags    uint16
	_        [12]byte
}

// treeDirstate reads version 2, whose docket names a data file with a tree of nodes.
func treeDirstate(docket []byte, read Reader) (paths []string, _ error) {
	const nodeSize, trackedFlag = 44, 1
	var head struct {
		_      [64]byte
		Roots  span
		_      [40]byte
		IDSize uint8
	}
	size, err := binary.Decode(docket, binary.BigEndian, &head)
	if err != nil || int(head.IDSize) > len(docket)-size || bytes.ContainsRune(docket[size:], '/') {
		return nil, errCorrupt
	}
	data, err := read(".hg/dirstate." + string(docket[size:][:head.IDSize]))
	if err != nil {
		return nil, err
	}
	// Each node and each path has bytes of its own, so a tree that adds up to more than the file has a loop.
	room := len(data)
	for spans := []span{head.Roots}; len(spans) > 0; spans = spans[1:] {
		for i := range int(spans[0].Count) {
			var n node
			_, err := binary.Decode(data[min(int(spans[0].At)+i*nodeSize, len(data)):], binary.BigEndian, &n)
			room -= nodeSize + int(n.PathSize)
			if err != nil || room < 0 || int(n.PathAt)+int(n.PathSize) > len(data) {
				return nil, errCorrupt
			}
			if n.Flags&trackedFlag != 0 {
				paths = append(paths, string(data[n.PathAt:][:n.PathSize]))
			}
			spans = append(spans, n.Children)
		}
	}
	return paths, nil
}
