package gitfiles

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// Limits on a text that is searched for patches.
const (
	maxPatchSize  = 256 << 20
	maxPatchPaths = 200_000
	maxPatchLine  = 16 << 10
)

var errPatchSize = fmt.Errorf("it has over %d MiB, or patches over %d files", maxPatchSize>>20, maxPatchPaths)

// Patched says whose lines a text has.
type Patched struct {
	// Paths has each that a patch with lines other than placeholders may be for: with a prefix such as a/, and without.
	Paths []string
	// Encoded says that it is a mail with a part that cannot be searched.
	Encoded bool
	// Adds has the blobs whose placeholders it adds.
	Adds []ObjectID
}

// ReadPatch searches a patch, a mail or a commit message.
func ReadPatch(text io.Reader) (Patched, error) {
	var r patchReader
	limited := &io.LimitedReader{R: text, N: maxPatchSize}
	lines := bufio.NewReaderSize(limited, maxPatchLine)
	for {
		line, err := lines.ReadSlice('\n')
		r.take(line)
		for errors.Is(err, bufio.ErrBufferFull) {
			_, err = lines.ReadSlice('\n')
		}
		switch {
		case limited.N == 0, len(r.Paths)+len(r.named)+len(r.Adds) > maxPatchPaths:
			return Patched{}, errPatchSize
		case errors.Is(err, io.EOF):
			return r.Patched, nil
		case err != nil:
			return Patched{}, err
		}
	}
}

type patchReader struct {
	Patched
	// named has the paths of the present patch, until it turns out to have lines.
	named  []string
	inHunk bool
}

func (r *patchReader) take(line []byte) {
	starts := func(prefix string) bool { return bytes.HasPrefix(line, []byte(prefix)) }
	switch {
	case starts("diff "):
		r.named, r.inHunk = nil, false
		r.nameHeader(string(bytes.TrimRight(line, "\r\n")))
	case starts("From "): // The next mail of a mailbox.
		r.inHunk = false
	case starts("@@"), starts("GIT binary patch"):
		r.inHunk = true
		if starts("GIT") {
			r.hasLines()
		}
	case starts("rename from "), starts("copy from "):
		_, name, _ := strings.Cut(string(line), " from ")
		r.name(name)
	case starts("--- "), starts("+++ "):
		if r.inHunk { // It may as well be a line of the file.
			r.hasLines()
		}
		r.name(string(line[len("--- "):]))
	case r.inHunk && (starts("+") || starts("-") || starts(" ")):
		if id, isPlaceholder := ParsePlaceholder(line[1:]); isPlaceholder && starts("+") {
			r.Adds = append(r.Adds, id)
		} else if !isPlaceholder && string(line) != "-- \n" {
			r.hasLines()
		}
	case starts("Content-") || starts("content-"):
		header := strings.ToLower(string(line))
		r.Encoded = r.Encoded || strings.HasPrefix(header, "content-transfer-encoding:") &&
			(strings.Contains(header, "base64") || strings.Contains(header, "quoted-printable"))
	}
}

func (r *patchReader) hasLines() { r.Paths, r.named = append(r.Paths, r.named...), nil }

// nameHeader takes the paths of a "diff" line. Unless the file is renamed, which other lines tell, git's two are equally long.
func (r *patchReader) nameHeader(line string) {
	_, rest, _ := strings.Cut(line[len("diff "):], " ")
	r.name(rest)
	if half := len(rest) / 2; half > 0 && rest[half] == ' ' {
		r.name(rest[half+1:])
	}
	r.name(rest[strings.LastIndexByte(rest, ' ')+1:])
}

func (r *patchReader) name(text string) {
	text, _, _ = strings.Cut(strings.TrimRight(text, "\r\n"), "\t")
	if unquoted, err := strconv.Unquote(text); err == nil {
		text = unquoted
	}
	if text == "" || text[0] == '/' {
		return
	}
	r.named = append(r.named, text)
	if _, unprefixed, _ := strings.Cut(text, "/"); unprefixed != "" {
		r.named = append(r.named, unprefixed)
	}
}
