package host

import (
	"os/exec"
	"path/filepath"
	"strings"
)

// Program returns the path of a bare name in the absolute folders of e's PATH. Any other name is returned as it is.
func (e Env) Program(name string) string {
	if name == "" || strings.Contains(name, "/") {
		return name
	}
	for _, folder := range filepath.SplitList(e.Get("PATH")) {
		if found, err := exec.LookPath(filepath.Join(folder, name)); err == nil && filepath.IsAbs(found) {
			return found
		}
	}
	return name
}
