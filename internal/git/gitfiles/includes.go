package gitfiles

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// maxConfigs bounds the files that are read for one list of settings.
const maxConfigs = 64

// UserConfigs returns the config files that git reads for every repository.
func UserConfigs(getenv func(string) string) []string {
	home := getenv("HOME")
	return []string{
		"/etc/gitconfig",
		filepath.Join(cmp.Or(getenv("XDG_CONFIG_HOME"), home+"/.config"), "git/config"),
		cmp.Or(getenv("GIT_CONFIG_GLOBAL"), home+"/.gitconfig"),
	}
}

// ReadConfigs lists the settings of some config files and of all that they include. Every condition counts as met,
// but for one on the git folder if gitDirs has the spellings of that.
// An include's value is made absolute. read returns nil for a file that cannot be read, and one that does not parse has no settings.
func ReadConfigs(files []string, home string, read func(path string) []byte, gitDirs ...string) (all []Setting) {
	seen := map[string]bool{}
	var include func(file string)
	include = func(file string) {
		if !filepath.IsAbs(file) || seen[file] || len(seen) == maxConfigs {
			return
		}
		seen[file] = true
		settings, _ := ParseConfig(read(file))
		for _, s := range settings {
			if s.Includes() {
				if len(gitDirs) > 0 && s.excludes(gitDirs, filepath.Dir(file), home) {
					continue
				}
				s.Value = s.Path(filepath.Dir(file), home)
				include(s.Value)
			}
			all = append(all, s)
		}
	}
	for _, file := range files {
		include(file)
	}
	return all
}

// Includes reports whether the setting names a further config file.
func (s Setting) Includes() bool {
	return s.Value != "" && (s.Key == "include.path" || strings.HasPrefix(s.Key, "includeif.") && strings.HasSuffix(s.Key, ".path"))
}

// excludes reports whether an include, in a file in the folder base, is for other git folders only.
func (s Setting) excludes(gitDirs []string, base, home string) bool {
	kind, pattern, _ := strings.Cut(strings.TrimSuffix(s.Key, ".path"), ":")
	if kind != "includeif.gitdir" && kind != "includeif.gitdir/i" {
		return false
	}
	if strings.HasSuffix(pattern, "/") {
		pattern += "**"
	}
	if !strings.HasPrefix(pattern, "./") {
		base = "/**"
	}
	pattern = Setting{Value: pattern}.Path(base, home)
	return !slices.ContainsFunc(gitDirs, func(gitDir string) bool {
		return doublestar.MatchUnvalidated(pattern, gitDir) ||
			kind == "includeif.gitdir/i" && doublestar.MatchUnvalidated(strings.ToLower(pattern), strings.ToLower(gitDir))
	})
}
