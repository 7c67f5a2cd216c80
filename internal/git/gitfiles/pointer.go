package gitfiles

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
)

// MaxPointerSize bounds a .git or commondir file.
const MaxPointerSize = 16 << 10

// ParseGitFile returns the git folder that a .git file names. The path is as
// written: if relative, it starts at the folder that holds the file.
func ParseGitFile(data []byte) (string, error) {
	path, ok := bytes.CutPrefix(data, []byte("gitdir: "))
	if !ok {
		return "", errors.New(`it does not start with "gitdir: "`)
	}
	return ParseCommonDir(path)
}

// ParseCommonDir returns the git folder that a commondir file names. The path
// is as written: if relative, it starts at the folder that holds the file.
func ParseCommonDir(data []byte) (string, error) {
	if len(data) > MaxPointerSize {
		return "", fmt.Errorf("it is over the limit of %d KiB", MaxPointerSize>>10)
	}
	// git trims only line ends. Spaces and inner newlines are part of the path.
	path := strings.TrimRight(string(data), "\r\n")
	if path == "" {
		return "", errors.New("it names no folder")
	}
	if strings.Contains(path, "\x00") {
		return "", errNUL
	}
	return path, nil
}

// InDotGit reports whether a clean absolute path is, or lies in, a folder called .git, where the built-in rows guard it.
func InDotGit(path string) bool { return strings.Contains(path+"/", "/.git/") }
