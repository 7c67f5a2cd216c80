package homeview

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

func TestRowsHoldUnderEachSpellingOfEachHome(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.config.Home, m.account = "/me", "/account"
		m.link("/me", "users/me")
		m.link("/account", "/p/account")
		m.mkdir("/p/account")
		m.place("Read(~/vault)")
		m.denied("/me/vault", "/users/me/vault/k", "/account/vault", "/p/account/vault")
		m.allowed("/p/vault")
		m.expect(tables.Write, true, "/me", "/account")
	})
}

func TestRowsAreHeldAnywhereWhileAHomeIsUnknown(t *testing.T) {
	for name, spoil := range map[string]func(*machine){
		"no home":           func(m *machine) { m.config.Home = "" },
		"relative home":     func(m *machine) { m.config.Home = "me" },
		"absent home":       func(m *machine) { m.config.Home = "/users/new" },
		"no account answer": func(m *machine) { m.fail(accountLookup, os.ErrPermission) },
		"hung account":      func(m *machine) { m.fail(accountLookup, errHang) },
	} {
		t.Run(name, func(t *testing.T) {
			onMachine(t, func(m *machine) {
				spoil(m)
				m.rows = builtinRows(m)
				m.place("Read(~/vault)", "Read(/top)", "Read(!~/top)")
				m.denied("/p/x/vault/k", "/p/x/.ssh/id", "/p/top")
				m.allowed("/p/x/f", "/p/x/.ssh/config")
			})
		})
	}
}

func TestHomeMadeLaterNarrowsItsRows(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.config.Home = "/users/new"
		m.place("Read(~/vault)")
		m.bind("/users/new", "/p/alias")
		m.denied("/p/alias/vault")
		m.allowed("/p/vault")
	})
}

func TestHeadsAreFollowed(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.link("/users/me/.ssh", "../../p/dot/ssh")
		m.link("/users/me/.bash_history", os.DevNull)
		m.link("/p/secrets", "hop")
		m.link("/p/hop", "/p/not/yet")
		m.link("/p/.env", "vars/dev")
		m.link("/p/.envrc", ".env.example")
		m.put("/p/file", Entry{})
		m.rows = builtinRows(m)
		m.place("Read(/secrets/*.key)", "Read(/file/a/b)")
		m.denied("/p/dot/ssh/id", "/p/not/yet/a.key", "/p/vars/dev")
		m.allowed("/p/dot/ssh/config", "/p/not/yet/a.txt", "/p/.env.example", os.DevNull, "/p/secrets")
		m.expect(tables.Write, true, "/p/secrets", "/p/hop", "/p/dot/ssh/config")
		m.equal("whole", m.placement.Whole(), true)
		m.equal("row", m.find("/p/not/yet/a.key").Match(tables.Read, false).Deny.Rule, "Read(/secrets/*.key)")
		m.equal("a link may be made on the way", m.find("/p/not").Heads().Deny == nil, false)
	})
}

func TestLinksUncoverNothing(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.link("/p/ca.pem", "key.pem")
		m.link("/p/secrets", "store")
		m.link("/p/open", "store")
		m.link("/p/.env.test", ".env")
		m.link("/p/.envrc", "/")
		m.link("/p/a", ".")
		m.link("/p/out", "/")
		m.rows = append(builtinRows(m), parseAll(m, tables.Allow, "Read(.env.test)", "Edit(/out/**)")...)
		m.place("Read(*.pem)", "Read(/secrets)", "Read(**/a/b)", "Read(!ca.pem)", "Read(!/open)")
		m.denied("/p/key.pem", "/p/store/k", "/p/.env")
		m.allowed("/p/", "/p/b")
		m.equal("allowance", m.placement.Allowances()[0].Path, "/p/out")
		for _, head := range m.placement.Heads() {
			m.equal("a head is the root", head.Path == "/", false)
		}
	})
}

func TestHeadThatLeadsToTheProjectRootHidesIt(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.link("/p/secrets", ".")
		m.place("Read(/secrets)")
		m.denied("/p/", "/p/main.go")
	})
}

func TestPathIsAlsoTriedAtTheRootIfItExistsThere(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.put("/etc/shadow", Entry{})
		m.fail("/net", os.ErrPermission)
		m.place("Read(/users/me/x)", "Read(/etc/shadow)", "Read(/users/you/x)", "Read(/etc)", "Read(/net/a/x)")
		m.denied("/users/me/x", "/p/users/me/x", "/etc/shadow")
		m.allowed("/users/you/x", "/etc/")
		m.mend()
		m.denied("/net/a/x")
	})
}

func TestConfigurationFolders(t *testing.T) {
	onMachine(t, func(m *machine) {
		environment := map[string]string{"CLAUDE_CONFIG_DIR": "/p/claude", "XDG_CONFIG_HOME": "/xdg", "XDG_DATA_HOME": "/p/data"}
		folders, err := ConfigFolders([]string{"/p/one", "/p/two"}, func(name string) string { return environment[name] }, filepath.Abs)
		m.equal("error", err, nil)
		m.config.ConfigFolders = folders
		m.link("/xdg", "/p/xdg")
		m.place("Read(~/.sema/*.json)", "Read(~/.claude/keys)", "Read(~/.config/app)", "Read(~/.codex)", "Read(~/.local/share/keys)")
		m.denied("/p/data/keys", "/p/one/a.json", "/p/two/a.json", "/p/claude/keys", "/p/xdg/app", "/users/me/.config/app")
		m.allowed("/p/one/a.md", "/p/keys")
	})
}

func TestViews(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.bind("/users/me", "/p/me")
		m.bind("/users", "/p/all")
		m.bind("/users/me/.ssh", "/p/keys")
		m.bind("/p/secrets", "/p/copy")
		m.mkdir("/p/x/secrets")
		m.rows = append(builtinRows(m), parseAll(m, tables.Allow, "Read(~/.netrc)")...)
		m.place("Read(secrets)", "Read(users)")
		m.denied("/p/me/.aws/absent", "/p/all/me/.aws/", "/p/keys/id", "/p/copy/k", "/p/me/.netrc")
		m.allowed("/p/me/notes", "/p/all/you/.aws/", "/p/keys/config")
		m.equal("views of a folder under its own name", len(m.find("/users/me/.ssh").viewed), 0)
		m.equal("same below", m.find("/p/me").SameBelow(m.find("/p/x")), false)
		m.equal("anchored below", m.find("/p/me").AnchoredBelow(tables.Read), true)

		alias := m.find("/p/alias").Also(m.find("/p/x/secrets"))
		m.equal("alias is denied", alias.Child("k", tables.Identity{}).Match(tables.Read, false).Deny != nil, true)
		m.equal("by an anchored row", alias.Anchored().Match(tables.Read, true).Deny != nil, false)
	})
}

func TestPlacingAgainChangesOnlyWhatMoved(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.place("Read(/a/b/c)")
		first := m.placement
		m.put("/p/other", Entry{})
		m.place()
		m.equal("placement", m.placement, first)
		m.mkdir("/p/a")
		m.place()
		m.equal("tables", m.placement.tables, first.tables)
		m.link("/p/a/b", "/p/moved")
		m.place()
		m.denied("/p/moved/c")
		m.equal("places", strings.Join(m.placement.Rows()[0].Places, " "), "/p/a/b/c /p/moved/c")
	})
}

func TestFailedPlacingChangesNothing(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.place("Read(a)")
		first := m.placement
		ended, cancel := context.WithCancel(m.Context())
		cancel()
		_, err := m.placer.Place(ended, nil)
		m.equal("cancelled", errors.Is(err, context.Canceled), true)
		tooMany := make([]tables.Row, tables.MaxRows+1)
		for i := range tooMany {
			tooMany[i] = m.rows[0]
		}
		_, err = m.placer.Place(m.Context(), tooMany)
		m.equal("past a limit", errors.Is(err, tables.ErrLimit), true)
		m.place()
		m.equal("placement", m.placement, first)
	})
}

func TestManyHeadsInOneRealFolderAreListed(t *testing.T) {
	project, err := filepath.EvalSymlinks(t.TempDir())
	if err == nil {
		err = os.Symlink("store", project+"/name7")
	}
	if err != nil {
		t.Fatal(err)
	}
	var rules []string
	for i := range 1000 {
		rules = append(rules, fmt.Sprintf("Read(name%d)", i))
	}
	looks := 0
	counting := func(at string) (Entry, error) { looks++; return look(at) }
	placer := NewPlacer(Config{Project: project, Home: project, System: System{Look: counting}})
	placement, err := placer.Place(t.Context(), parseAll(t, tables.Deny, rules...))
	if err != nil {
		t.Fatal(err)
	}
	if placement.Find(t.Context(), project+"/store/k").Match(tables.Read, false).Deny == nil || looks > 100 {
		t.Errorf("the link was not followed, or it took %d lookups", looks)
	}
}

func TestFolderThatLeftAHeadIsNotViewedAsIt(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.bind("/p/build", "/p/other")
		m.place("Read(/build/*.key)")
		m.denied("/p/other/a.key")
		m.fail("/p/build", syscall.EIO)
		m.denied("/p/other/a.key")
		m.mend()
		delete(m.entries, "/p/build")
		m.allowed("/p/other/a.key")
	})
}

func TestHeadsAreFollowedInAnyLetterCase(t *testing.T) {
	project, err := filepath.EvalSymlinks(t.TempDir())
	if err == nil {
		err = errors.Join(os.Mkdir(project+"/Conf", 0o700), os.Symlink("../prod", project+"/Conf/KEYS"),
			os.Symlink("one", project+"/vault"), os.Symlink("two", project+"/Vault"), os.Symlink("free", project+"/EXACT"))
	}
	exact, parseErr := tables.Parse(tables.Deny, "Read(/exact)", tables.Origin{CaseSensitive: true})
	if err = errors.Join(err, parseErr); err != nil {
		t.Fatal(err)
	}
	rows := append(parseAll(t, tables.Deny, "Read(/conf/keys/*.key)", "Read(vault)", "Read(/exact/k)"), exact)
	var broken error
	failing := func(at string, limit int) ([]fs.DirEntry, error) {
		entries, err := host.Machine.List(at, limit)
		return entries, errors.Join(err, broken)
	}
	placer := NewPlacer(Config{Project: project, Home: project, System: System{List: failing}})
	for _, broken = range []error{nil, syscall.EIO} {
		placement, err := placer.Place(t.Context(), rows)
		if err != nil {
			t.Fatal(err)
		}
		for name, want := range map[string]bool{
			"prod/a.key": true, "prod/a.yml": false, "one": true, "two": true, "free/k": true, "free/other": false,
		} {
			if got := placement.Find(t.Context(), project+"/"+name).Match(tables.Read, false).Deny != nil; got != want {
				t.Errorf("%s, listing error %v: denied %v", name, broken, got)
			}
		}
	}
}
