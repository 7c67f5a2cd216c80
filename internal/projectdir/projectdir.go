// Package projectdir gives each project a folder in the state folder, for what its runs keep.
package projectdir

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
)

// store holds a folder for each project. The last name is the format's version.
const store = "projects/1"

// All returns the folder that holds those of all projects.
func All(stateDir string) string { return filepath.Join(stateDir, store) }

// Path names the folder of a project, which is known by the canonical path of its main work tree. It creates nothing.
func Path(stateDir, project string) string {
	sum := sha256.Sum256([]byte(project))
	return filepath.Join(All(stateDir), fmt.Sprintf("%.40s-%x", filepath.Base(project), sum[:16]))
}

// Make returns the canonical form of Path, created if need be and private to the user.
func Make(stateDir, project string) (string, error) {
	path := Path(stateDir, project)
	if err := os.MkdirAll(path, 0o700); err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}
