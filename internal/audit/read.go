package audit

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// Read gives each the records of the audit file at path, after those that were rotated out of it.
// It returns how many lines were no record, as after a crash. It fails with fs.ErrNotExist if there is neither file.
func Read(path string, each func(Record)) (damaged int, _ error) {
	// Opened in this order, a file that is rotated meanwhile is met twice and never missed.
	var files []*os.File
	var seen os.FileInfo
	for _, name := range []string{path, path + rotatedSuffix} {
		// Without O_NONBLOCK, opening a pipe would wait for a writer.
		file, err := os.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
		if errors.Is(err, os.ErrNotExist) {
			continue
		}
		if err != nil {
			return 0, err
		}
		defer file.Close()
		switch info, err := file.Stat(); {
		case err != nil:
			return 0, err
		case !info.Mode().IsRegular():
			return 0, fmt.Errorf("%s is not a regular file", name)
		case !os.SameFile(seen, info):
			files, seen = append(files, file), info
		}
	}
	if len(files) == 0 {
		return 0, fmt.Errorf("%s: %w", path, os.ErrNotExist)
	}
	for _, file := range slices.Backward(files) {
		n, err := readLines(file, each)
		if damaged += n; err != nil {
			return damaged, err
		}
	}
	return damaged, nil
}

func readLines(file io.Reader, each func(Record)) (damaged int, _ error) {
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, math.MaxInt)
	for lines.Scan() {
		line := lines.Bytes()
		// A crash can leave zeros where the end of the file was.
		line = bytes.TrimSpace(line[bytes.LastIndexByte(line, 0)+1:])
		var r Record
		switch {
		case len(line) == 0:
		case json.Unmarshal(line, &r) != nil || r.Verdict == "" && r.Notice == "":
			damaged++
		default:
			each(r)
		}
	}
	return damaged, lines.Err()
}
