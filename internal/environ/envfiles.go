package environ

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/internal/mask"
)

// Folders returns those whose env files a shell in dir may have loaded: each from dir up to the project root, and the one that direnv names.
func Folders(project, dir string, env host.Env) []string {
	folders := []string{project, dir}
	for above := dir; above != project && host.Holds(project, above); above = filepath.Dir(above) {
		folders = append(folders, above)
	}
	if named := strings.TrimPrefix(env.Get("DIRENV_DIR"), "-"); filepath.IsAbs(named) {
		if canonical, err := host.Canonical(named); err == nil {
			folders = append(folders, canonical)
		}
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}

// EnvFiles returns, for each env file in a folder that is wanted, the names to which it gives a value that a mask would not keep.
// A folder or file that cannot be read has none, since it gave the person's shell none either.
func EnvFiles(folder string, wanted func(path string) bool) map[string][]string {
	entries, _ := os.ReadDir(folder)
	beside := func(name string) []byte {
		if !slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return entry.Name() == name }) {
			return nil
		}
		return read(host.Join(folder, name))
	}
	files := map[string][]string{}
	for _, entry := range entries {
		file := host.Join(folder, entry.Name())
		if !mask.IsDotenv(entry.Name()) || !wanted(file) {
			continue
		}
		var templates [][]byte
		for _, name := range mask.Templates(entry.Name()) {
			templates = append(templates, beside(name))
		}
		files[file] = withheldIn(read(file), templates)
	}
	return files
}

// read follows links, and opens only a regular file.
func read(path string) []byte {
	text, _ := host.ReadByName(path, mask.MaxSize)
	return text
}

func withheldIn(text []byte, templates [][]byte) (names []string) {
	all, _ := mask.ParseDotenv(text) // An .envrc is a script, of which only some lines are assignments.
	for _, a := range mask.Withheld(append(all, assignedInPassing(string(text), all)...), templates) {
		names = append(names, a.Name)
	}
	return names
}

// assignedInPassing finds the assignments that do not start a line, as in "test -n $CI || export A=1 B=2".
func assignedInPassing(text string, parsed []mask.Assignment) (more []mask.Assignment) {
	assignment := regexp.MustCompile(`(?:^|[\s;&|])([A-Z_][A-Z0-9_]*)=["']?([^\s;"']*)`)
	known := map[string]bool{}
	for _, a := range parsed {
		known[a.Name] = true
	}
	for line := range strings.Lines(text) {
		if strings.HasPrefix(strings.TrimSpace(line), "#") {
			continue
		}
		for _, found := range assignment.FindAllStringSubmatch(line, -1) {
			if !known[found[1]] {
				more = append(more, mask.Assignment{Name: found[1], Value: found[2]})
			}
		}
	}
	return more
}
