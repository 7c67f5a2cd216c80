package host

import (
	"os"
	"os/exec"
	"os/user"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Env is an environment, as os.Environ gives one.
type Env []string

// Get returns a variable's value, or "". The last of its name counts.
func (e Env) Get(name string) (value string) {
	for _, variable := range e {
		if rest, ok := strings.CutPrefix(variable, name+"="); ok {
			value = rest
		}
	}
	return value
}

// OrOwn returns e or, if that is nil, this process's environment. It is for where a configuration comes in.
func (e Env) OrOwn() Env {
	if e == nil {
		return os.Environ()
	}
	return e
}

// Folder returns a variable's value if that is an absolute path, as the XDG specification requires, and else "".
func (e Env) Folder(name string) string {
	if folder := e.Get(name); path.IsAbs(folder) {
		return folder
	}
	return ""
}

// Home returns $HOME, or else the account's home, since mount(8) and service managers may set none. It may be "".
func (e Env) Home() string {
	if home := e.Folder("HOME"); home != "" {
		return home
	}
	if account, err := user.Current(); err == nil && path.IsAbs(account.HomeDir) {
		return account.HomeDir
	}
	return ""
}

// With returns a copy in which a variable has a value.
func (e Env) With(name, value string) Env {
	others := slices.DeleteFunc(slices.Clone(e), func(variable string) bool { return strings.HasPrefix(variable, name+"=") })
	return append(others, name+"="+value)
}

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
