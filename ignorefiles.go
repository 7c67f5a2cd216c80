package denyfs

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/denyfs/denyfs/internal/agents"
	"github.com/denyfs/denyfs/internal/escape"
	"github.com/denyfs/denyfs/internal/host"
)

const noticeIgnoreFile = "sandbox.ignore_file_unused"

// unusedIgnoreFiles returns a sentence about those of an agent's ignore files in the project that no flag names, or "".
func (c *Config) unusedIgnoreFiles(agent *agents.Profile, project, dir string) string {
	if agent == nil {
		return ""
	}
	var flags []string
	for _, name := range agent.IgnoreFiles.All() {
		path := filepath.Join(project, name)
		file, err := os.Stat(path)
		isNamed := func(given string) bool {
			named, err := os.Stat(host.From(dir, given))
			return err == nil && os.SameFile(file, named)
		}
		if err != nil || !file.Mode().IsRegular() || file.Size() == 0 || slices.ContainsFunc(c.IgnoreFiles, isNamed) {
			continue
		}
		if dir == project {
			path = name
		}
		flags = append(flags, "--ignore-file "+escape.Shell(path))
	}
	if flags == nil {
		return ""
	}
	return fmt.Sprintf("Only %s's own tools obey its ignore file. To hide what that lists from every program, add `%s`.", agent.Title, strings.Join(flags, " "))
}
