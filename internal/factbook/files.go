package factbook

import (
	"bytes"
	"crypto/sha256"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Beside its facts, a book keeps results that can be worked out again. One that cannot be saved or read is just not there.
// A result's file is a frame that has the digest of a question, and then the answer.
const (
	resultPrefix = "result-"
	// selectionName has the result of the last [Book.Select], and the name of a table with checkedSuffix that of its check.
	selectionName = "selection"
	checkedSuffix = ".checked"
)

// A Question is the digest of all that a result depends on.
type Question = [sha256.Size]byte

// Recall returns the answer that is kept under a name with no slash, if it is to the same question. Else it keeps a new one.
func (b *Book) Recall(name string, question Question, workOut func() ([]byte, error)) ([]byte, error) {
	return recall(b.folder, resultPrefix+name, question, workOut)
}

func recall(folder, name string, question Question, workOut func() ([]byte, error)) ([]byte, error) {
	if folder == "" {
		return workOut()
	}
	path := filepath.Join(folder, name)
	data, _ := os.ReadFile(path)
	kept, _ := cutFrame(data)
	if answer, same := bytes.CutPrefix(kept, question[:]); same {
		return answer, nil
	}
	answer, err := workOut()
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(folder, 0o700); err == nil {
		_ = os.WriteFile(path, appendFrame(nil, slices.Concat(question[:], answer)), 0o600) // The frame tells if it is whole.
	}
	return answer, nil
}

// KeepOnly removes the results that are not wanted.
func (b *Book) KeepOnly(wanted func(name string) bool) {
	entries, _ := os.ReadDir(b.folder)
	for _, entry := range entries {
		name, isResult := strings.CutPrefix(strings.TrimPrefix(entry.Name(), "."), resultPrefix) // A killed writer leaves one with a dot.
		if name, _, _ = strings.Cut(name, plainMark); isResult && !wanted(name) {
			_ = os.Remove(filepath.Join(b.folder, entry.Name()))
		}
	}
}

// Remove deletes the book from the disk, as far as it can.
func (b *Book) Remove() {
	if b.folder != "" {
		_ = os.RemoveAll(b.folder)
	}
	b.Close()
}

// Idle returns the books in a folder to which nothing has been added since a time.
func Idle(folder string, since time.Time) []string {
	var idle []string
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		if info, err := os.Stat(filepath.Join(path, journalName)); err == nil && info.ModTime().Before(since) {
			idle = append(idle, path)
		}
	}
	return idle
}
