// Package dirs names the folders in which denyfs keeps its own files, and keeps them private to the user.
package dirs

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/denyfs/denyfs/internal/host"
)

const private = 0o700

// StatePath names the folder of sessions, parked asks and the default audit log. It creates nothing.
func StatePath(env host.Env) (string, error) {
	if base := env.Folder("XDG_STATE_HOME"); base != "" {
		return filepath.Join(base, "denyfs"), nil
	}
	if home := env.Home(); home != "" {
		return filepath.Join(home, ".local/state/denyfs"), nil
	}
	return "", fmt.Errorf("there is no folder for denyfs's state, as user %d has no home: set XDG_STATE_HOME", os.Geteuid())
}

// RuntimePath names the folder of control sockets. It creates nothing.
func RuntimePath(env host.Env) (string, error) {
	if base := env.Folder("XDG_RUNTIME_DIR"); base != "" {
		return filepath.Join(base, "denyfs"), nil
	}
	return StatePath(env)
}

// State returns StatePath, created if need be and private to the user.
func State(env host.Env) (string, error) { return prepare(env, StatePath, "XDG_STATE_HOME") }

// Runtime returns RuntimePath, created if need be and private to the user.
func Runtime(env host.Env) (string, error) { return prepare(env, RuntimePath, "XDG_RUNTIME_DIR") }

func prepare(env host.Env, name func(host.Env) (string, error), variable string) (string, error) {
	path, err := name(env)
	if err != nil {
		return "", err
	}
	if err := makePrivate(path, os.Geteuid()); err != nil {
		return "", fmt.Errorf("%w; set %s to a folder of your own", err, variable)
	}
	return path, nil
}

// makePrivate refuses another user's folder: whoever can write in it can add rows and approve asks.
func makePrivate(path string, uid int) error {
	if err := os.MkdirAll(path, private); err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); !ok || int(stat.Uid) != uid {
		return fmt.Errorf("%s belongs to another user", path)
	}
	if info.Mode().Perm() != private {
		return os.Chmod(path, private)
	}
	return nil
}

// Projects holds a folder for each project, for what its runs keep. The last name is the format's version.
func Projects(stateDir string) string { return filepath.Join(stateDir, "projects/1") }

// ProjectPath names the folder of a project, which is known by the canonical path of its main work tree. It creates nothing.
func ProjectPath(stateDir, project string) string {
	sum := sha256.Sum256([]byte(project))
	return filepath.Join(Projects(stateDir), fmt.Sprintf("%.40s-%x", filepath.Base(project), sum[:16]))
}

// Project returns the canonical form of ProjectPath, created if need be and private to the user.
func Project(stateDir, project string) (string, error) {
	path := ProjectPath(stateDir, project)
	if err := os.MkdirAll(path, private); err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}
