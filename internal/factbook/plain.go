package factbook

import (
	"encoding/hex"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
)

// A plain result is a file with nothing but the answer, so that it can be mapped. Its name has a version and the question.
const plainMark = ".plain1-"

// KeepPlain is [Book.Recall] for an answer of a known size that is wanted as a file. It returns the path, or "" if none can be kept.
// Another process may remove the file at any time, and never changes it.
func (b *Book) KeepPlain(name string, question Question, size int64, answer io.Reader) string {
	if b.folder == "" {
		return ""
	}
	file := resultPrefix + name + plainMark + hex.EncodeToString(question[:])
	path := filepath.Join(b.folder, file)
	if info, err := os.Lstat(path); err == nil && info.Size() == size {
		return path
	}
	entries, _ := os.ReadDir(b.folder)
	for _, entry := range entries { // Earlier answers, and what a killed writer has left.
		if strings.Contains(entry.Name(), resultPrefix+name+plainMark) {
			_ = os.Remove(filepath.Join(b.folder, entry.Name()))
		}
	}
	if savePlain(path, size, answer) != nil {
		return ""
	}
	return path
}

func savePlain(path string, size int64, answer io.Reader) error {
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o600))
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	// The kernel caches a large write in large pages, which are cheaper to map.
	piece := make([]byte, 2<<20)
	for left := size; left > 0; left -= int64(len(piece)) {
		piece = piece[:min(int64(len(piece)), left)]
		if _, err := io.ReadFull(answer, piece); err != nil {
			return err
		}
		if _, err := file.Write(piece); err != nil {
			return err
		}
	}
	return file.CloseAtomicallyReplace()
}
