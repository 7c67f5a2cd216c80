// Package dirs names the folders in which denyfs keeps its own files, and keeps them private to the user.
package dirs

import (
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"syscall"
)

const private = 0o700

// StatePath names the folder of sessions, parked asks and the default audit log. It creates nothing.
func StatePath() (string, error) {
	if base := fromEnv("XDG_STATE_HOME"); base != "" {
		return filepath.Join(base, "denyfs"), nil
	}
	home := fromEnv("HOME")
	if home == "" {
		// mount(8) and service managers may start denyfs with no $HOME.
		account, err := user.Current()
		if err != nil || !filepath.IsAbs(account.HomeDir) {
			return "", fmt.Errorf("there is no folder for denyfs's state, as user %d has no home: set XDG_STATE_HOME", os.Geteuid())
		}
		home = account.HomeDir
	}
	return filepath.Join(home, ".local/state/denyfs"), nil
}

// RuntimePath names the folder of control sockets. It creates nothing.
func RuntimePath() (string, error) {
	if base := fromEnv("XDG_RUNTIME_DIR"); base != "" {
		return filepath.Join(base, "denyfs"), nil
	}
	return StatePath()
}

// State returns StatePath, created if need be and private to the user.
func State() (string, error) { return prepare(StatePath, "XDG_STATE_HOME") }

// Runtime returns RuntimePath, created if need be and private to the user.
func Runtime() (string, error) { return prepare(RuntimePath, "XDG_RUNTIME_DIR") }

// fromEnv ignores a relative path, as the XDG specification requires.
func fromEnv(name string) string {
	if path := os.Getenv(name); filepath.IsAbs(path) {
		return path
	}
	return ""
}

func prepare(name func() (string, error), variable string) (string, error) {
	path, err := name()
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
