package audit

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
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
		file, info, err := openToRead(name)
		if errors.Is(err, os.ErrNotExist) {
			continue
		}
		if err != nil {
			return 0, err
		}
		defer file.Close()
		if seen == nil || !os.SameFile(seen, info) {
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

func openToRead(path string) (*os.File, os.FileInfo, error) {
	// Without O_NONBLOCK, opening a pipe would wait for a writer.
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s is not a regular file", path)
	}
	if err != nil {
		file.Close()
		return nil, nil, err
	}
	return file, info, nil
}

func readLines(file io.Reader, each func(Record)) (damaged int, _ error) {
	lines := bufio.NewReader(file)
	for {
		line, err := lines.ReadBytes('\n')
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
		if errors.Is(err, io.EOF) {
			return damaged, nil
		}
		if err != nil {
			return damaged, err
		}
	}
}
