package factbook

import (
	"os"
	"path/filepath"
	"strings"
	"time"
)

// Beside its facts, a book keeps results that can be worked out again. One that cannot be saved or read is just not there.
const resultPrefix = "result-"

// Keep saves a result under a name that has no slash.
func (b *Book) Keep(name string, result []byte) {
	if b.folder == "" {
		return
	}
	if err := os.MkdirAll(b.folder, 0o700); err == nil {
		_ = os.WriteFile(filepath.Join(b.folder, resultPrefix+name), appendFrame(nil, result), 0o600) // The frame tells if it is whole.
	}
}

// Kept returns a result, or nil.
func (b *Book) Kept(name string) []byte {
	if b.folder == "" {
		return nil
	}
	data, _ := os.ReadFile(filepath.Join(b.folder, resultPrefix+name))
	result, _ := cutFrame(data)
	return result
}

// KeepOnly removes the results that are not wanted.
func (b *Book) KeepOnly(wanted func(name string) bool) {
	entries, _ := os.ReadDir(b.folder)
	for _, entry := range entries {
		if name, isResult := strings.CutPrefix(entry.Name(), resultPrefix); isResult && !wanted(name) {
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
