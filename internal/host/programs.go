package host

import (
	"os/exec"
	"path/filepath"
	"strings"
)

// LookPath is exec.LookPath for a process in dir with this environment. The path that it returns is absolute.
func (e Env) LookPath(dir, name string) (string, error) {
	if strings.Contains(name, "/") {
		program, err := exec.LookPath(From(dir, name))
		if err != nil {
			return "", err
		}
		return filepath.Abs(program)
	}
	for _, folder := range filepath.SplitList(e.Get("PATH")) {
		if program, err := exec.LookPath(filepath.Join(folder, name)); err == nil && filepath.IsAbs(folder) {
			return program, nil
		}
	}
	return "", &exec.Error{Name: name, Err: exec.ErrNotFound}
}
