package privatehome

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/agents"
	"github.com/denyfs/denyfs/internal/host"
)

const (
	loginFile    = "login"
	maxStateFile = 256 << 20
)

// StateFile is an agent's [agents.StateFile] in one project. It is private but for its login.
type StateFile struct {
	*agents.StateFile
	// Path is its canonical name, and OnHost where that leads.
	Path, OnHost string
	// Folders hold the project's work trees. The copy keeps only their entries.
	Folders []string

	seen string // the stamps of both files when they last agreed
}

type object map[string]json.RawMessage

// readObject returns nil if nothing is there.
func readObject(path string) (object, error) {
	text, err := host.Machine.ReadFile(path, maxStateFile)
	if host.Absent(err) {
		return nil, nil
	}
	o := object{}
	if err == nil {
		err = json.Unmarshal(text, &o)
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read: %w", path, err)
	}
	return o, nil
}

func (o object) text() []byte {
	text, _ := json.MarshalIndent(o, "", "  ") // Its values were parsed.
	return text
}

// agree copies the host's state file if the store has none, and otherwise carries a changed login to the other side.
// If both have changed it, the host's counts. Nothing is taken from the host's: the agent drops a file that it cannot parse.
func (s *Store) agree(f *StateFile) error {
	hosts, _ := host.Machine.Find(f.OnHost)
	own, _ := host.Machine.Find(s.Mirror(f.Path))
	stamps := stampOf(hosts) + " " + stampOf(own)
	if stamps == f.seen {
		return nil
	}
	err := s.locked(func() error { return s.compare(f) })
	if err == nil {
		f.seen = stamps
	}
	return err
}

func (s *Store) compare(f *StateFile) error {
	hosts, hostErr := readObject(f.OnHost)
	own, ownErr := readObject(s.Mirror(f.Path))
	if err := errors.Join(hostErr, ownErr); err != nil || hosts == nil && own == nil {
		return err
	}
	agreed, err := os.Readlink(s.own(loginFile))
	if host.Absent(err) {
		agreed, err = f.login(nil), nil
	}
	login := f.login(hosts)
	switch {
	case err != nil:
	case own == nil:
		err = s.save(f.Path, f.withoutOtherProjects(hosts))
	case login == f.login(own):
	case login != agreed:
		err = s.saveLogin(f, hosts)
	case login != f.login(f.withLogin(hosts, own)):
		login, err = f.login(f.withLogin(hosts, own)), saveHostsLogin(f, own)
	}
	if err != nil || login == agreed {
		return err
	}
	return s.whole(unix.AT_FDCWD, s.own(loginFile), func(temp string) error { return os.Symlink(login, temp) })
}

// login sums up the login in a file, whatever its layout.
func (f *StateFile) login(o object) string {
	values := map[string]any{}
	for _, key := range f.Login {
		var value any
		if json.Unmarshal(o[key], &value) == nil {
			values[key] = value
		}
	}
	text, _ := json.Marshal(values) // They were parsed.
	return fmt.Sprintf("%x", sha256.Sum256(text))
}

// withLogin returns o with those of the login's keys that from has.
func (f *StateFile) withLogin(o, from object) object {
	changed := object{}
	maps.Copy(changed, o)
	for _, key := range f.Login {
		if value, set := from[key]; set {
			changed[key] = value
		}
	}
	return changed
}

func (f *StateFile) withoutOtherProjects(hosts object) object {
	var projects object
	_ = json.Unmarshal(hosts[f.Projects], &projects) // What is no object is left out.
	maps.DeleteFunc(projects, func(folder string, _ json.RawMessage) bool { return !host.AnyHolds(f.Folders, folder) })
	maps.DeleteFunc(hosts, func(key string, _ json.RawMessage) bool { return key == f.Projects || slices.Contains(f.LeftOut, key) })
	if projects != nil {
		hosts[f.Projects] = projects.text()
	}
	return hosts
}

func (s *Store) save(path string, o object) error {
	return s.atEntry(path, func(dir int, name string) error {
		return s.whole(dir, name, func(temp string) error { return writeFile(temp, bytes.NewReader(o.text()), 0o600) })
	})
}

func (s *Store) saveLogin(f *StateFile, hosts object) error {
	return s.atEntry(f.Path, func(dir int, name string) error {
		return underAgentsLock(dir, name, func() error {
			own, err := readObject(s.Mirror(f.Path))
			if err != nil {
				return err
			}
			maps.DeleteFunc(own, func(key string, _ json.RawMessage) bool { return slices.Contains(f.Login, key) })
			return s.save(f.Path, f.withLogin(own, hosts))
		})
	})
}

// saveHostsLogin is the one change that a private home makes to a file of the host's.
func saveHostsLogin(f *StateFile, own object) error {
	return underAgentsLock(unix.AT_FDCWD, f.Path, func() error {
		hosts, err := readObject(f.OnHost)
		if err != nil {
			return err
		}
		folder, _ := host.Split(f.OnHost)
		return renameio.WriteFile(f.OnHost, f.withLogin(hosts, own).text(), 0o600, renameio.WithTempDir(folder))
	})
}

// underAgentsLock takes the lock under which the agent rewrites a file: a folder beside it, which lapses after ten seconds.
func underAgentsLock(dir int, name string, change func() error) error {
	const lapse, patience = 10 * time.Second, time.Second
	lock := name + ".lock"
	for deadline := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
		err := unix.Mkdirat(dir, lock, 0o700)
		if err == nil {
			break
		}
		if !errors.Is(err, unix.EEXIST) || time.Now().After(deadline) {
			return fmt.Errorf("%s cannot be locked: %w", name, err)
		}
		var held host.Info
		if held.Read(dir, lock, 0) == nil && time.Since(held.Mtime) > lapse {
			_ = unix.Unlinkat(dir, lock, unix.AT_REMOVEDIR) // The next try tells.
		}
	}
	return errors.Join(change(), unix.Unlinkat(dir, lock, unix.AT_REMOVEDIR))
}
