package gitfiles

import (
	"os/user"
	"path/filepath"
	"strings"
)

func (s Setting) isOff() bool { return !s.Bare && isFalse(s.Value) }

// IgnoresCtime reports whether the setting has git tell a changed file by its mtime and size alone.
func (s Setting) IgnoresCtime() bool {
	return s.Key == "core.checkstat" && strings.EqualFold(s.Value, "minimal") || s.Key == "core.trustctime" && s.isOff()
}

// CachesUntracked reports whether the setting may have git note each folder's untracked names in the index.
func (s Setting) CachesUntracked() bool {
	return (s.Key == "core.untrackedcache" || s.Key == "feature.manyfiles") && !s.isOff()
}

// Path returns the value as a clean path. A relative one starts at base.
func (s Setting) Path(base, home string) string {
	value := strings.TrimPrefix(s.Value, ":(optional)")
	if first, rest, _ := strings.Cut(value, "/"); strings.HasPrefix(first, "~") {
		if first != "~" {
			home = homeOf(first[1:])
		}
		if filepath.IsAbs(home) {
			return filepath.Join(home, rest)
		}
	}
	if filepath.IsAbs(value) {
		return filepath.Clean(value)
	}
	return filepath.Join(base, value)
}

func homeOf(name string) string {
	account, err := user.Lookup(name)
	if err != nil {
		return ""
	}
	return account.HomeDir
}
