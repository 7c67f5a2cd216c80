package plan

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/denyfs/denyfs/internal/host"
)

// grantsFolder, in the state folder, has a file for each place that a run was ever let write.
// The file's age says since when. The last name is the format's version.
const grantsFolder = "writable/1"

func (s *survey) grantFile(path string) string {
	return filepath.Join(s.stateDir, grantsFolder, fmt.Sprintf("%x", sha256.Sum256([]byte(path))))
}

// recordGrants tells later runs, in other projects and under other flags, where this one can make links.
// It leaves out a place that holds a home, or no link that the person makes would be followed again.
func (s *survey) recordGrants() error {
	for _, path := range s.paths(writable) {
		if host.HoldsAny(path, s.homes) {
			continue
		}
		if err := createOnce(s.grantFile(path), path+"\n"); err != nil {
			return fmt.Errorf("cannot record that %s is writable: %w; make room in the state folder, or set XDG_STATE_HOME", path, err)
		}
	}
	return nil
}

func createOnce(file, text string) error {
	if _, err := os.Lstat(file); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	return os.WriteFile(file, []byte(text), 0o600)
}

// grantedBefore reports whether a run could write in folder when the entry at path last changed.
func (s *survey) grantedBefore(folder, path string) bool {
	grant, entry := s.look(s.grantFile(folder)).stat, s.look(path).stat
	return grant != nil && entry != nil && !grant.Ctime.After(entry.Ctime) // No command can set a ctime.
}

// couldBeMade reports whether a command, in this run or an earlier one, could have made the entry at path.
func (s *survey) couldBeMade(path string) bool {
	for folder := filepath.Dir(path); folder != "/"; folder = filepath.Dir(folder) {
		if s.grantedBefore(folder, path) {
			return true
		}
	}
	return s.isTainted(path)
}
