package asks

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/google/renameio/v2"
)

const formatVersion = 1

var errCorrupt = errors.New("it is corrupt")

// stored is the format of an entry, and of an approval, which holds one ask.
type stored struct {
	Version int      `json:"version"`
	Asks    []Parked `json:"asks"` // oldest first
	Once    bool     `json:"once,omitempty"`
}

// encode spells texts as Go strings, because JSON cannot hold bytes that are not UTF-8.
func (s stored) encode() ([]byte, error) {
	s.Version, s.Asks = formatVersion, slices.Clone(s.Asks)
	for i, parked := range s.Asks {
		s.Asks[i] = parked.Respelled(func(text string) string {
			quoted := strconv.Quote(text)
			return quoted[1 : len(quoted)-1]
		})
	}
	return json.Marshal(s)
}

// decode accepts only asks that have the key under which they were filed.
func decode(data []byte, key string, keyOf func(Ask) string) (stored, error) {
	var s stored
	err := json.Unmarshal(data, &s)
	if s.Version > formatVersion {
		return stored{}, fmt.Errorf("its format version %d needs a newer denyfs", s.Version)
	}
	intact := err == nil && s.Version == formatVersion && len(s.Asks) > 0
	for i, parked := range s.Asks {
		s.Asks[i] = parked.Respelled(func(quoted string) string {
			text, err := strconv.Unquote(`"` + quoted + `"`)
			intact = intact && err == nil
			return text
		})
		intact = intact && parked.ID != "" && keyOf(s.Asks[i].Ask) == key
	}
	if !intact {
		return stored{}, errCorrupt
	}
	return s, nil
}

// load reads a file. One that is not there holds no asks.
func load(file string, keyOf func(Ask) string) (stored, error) {
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return stored{}, nil
	}
	if err != nil {
		return stored{}, err
	}
	s, err := decode(data, filepath.Base(file), keyOf)
	if err != nil {
		return stored{}, fmt.Errorf("%s: %w", file, err)
	}
	return s, nil
}

// save replaces a file durably, or removes it if there are no asks.
func save(file string, s stored) error {
	folder := filepath.Dir(file)
	if len(s.Asks) == 0 {
		return errors.Join(os.Remove(file), syncFolder(folder))
	}
	data, err := s.encode()
	if err != nil {
		return err
	}
	// The default place for the temporary file is /tmp, which the agent may share.
	if err := renameio.WriteFile(file, data, 0o600, renameio.WithTempDir(folder)); err != nil {
		return err
	}
	return syncFolder(folder)
}

func syncFolder(folder string) error {
	f, err := os.Open(folder)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// contents returns the paths in a folder, less the temporary files of save.
func contents(folder string) ([]string, error) {
	entries, err := os.ReadDir(folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var paths []string
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") {
			paths = append(paths, filepath.Join(folder, entry.Name()))
		}
	}
	return paths, nil
}

// makeFolder makes a folder whose own name survives a power cut, as its files will.
func makeFolder(folder string) error {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	parent := filepath.Dir(folder)
	return errors.Join(syncFolder(parent), syncFolder(filepath.Dir(parent)))
}
