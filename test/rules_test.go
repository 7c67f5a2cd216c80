package test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/denyfs/denyfs/internal/audit"
	"github.com/denyfs/denyfs/rulesrc"
)

// ruleList returns a rule file with one list.
func ruleList(effect string, rules ...string) string {
	text, _ := json.Marshal(map[string]any{"permissions": map[string][]string{effect: append([]string{}, rules...)}})
	return string(text)
}

// succeeds runs denyfs, which must exit 0, and returns its output.
func (w *world) succeeds(args ...string) string {
	w.Helper()
	done := w.denyfs(args...)
	if done.status != 0 {
		w.Fatalf("denyfs %q: status %d: %s%s", args, done.status, done.stdout, done.stderr)
	}
	return done.stdout
}

func (w *world) becomesUnreadable(name string) {
	w.Helper()
	w.eventually(name+" is unreadable", func() bool { return !w.readable(name) })
}

func (w *world) becomesReadable(name string) {
	w.Helper()
	w.eventually(name+" is readable", func() bool { return w.readable(name) })
}

func TestAnEditToTheRulesReachesWhatIsCached(t *testing.T) {
	each(t, func(w *world) {
		w.files("old", "new", "dir/inner")
		file := w.put(w.src+"/.denyfs.json", ruleList("deny", "Read(old)"))
		w.mount()
		w.shown("new", "dir/inner")
		w.must(saveByRename(file, ruleList("deny", "Read(new)", "Read(dir)")))
		w.becomesReadable("old")
		w.hidden("new", "dir/inner")
	})
}

func TestAnEditToTheRulesDropsOnlyTheListingsThatItChanges(t *testing.T) {
	each(t, func(w *world) {
		// An idle view looks for ignore files in other folders than target, and a name that is expired takes the listing along.
		w.files("a/old", "b/new", "target/file")
		file := w.put(w.tmp+"/rules.json", ruleList("deny", "Read(old)"))
		w.mount("--rules", file, "--debug")
		w.warm()
		w.must(saveByRename(file, ruleList("deny", "Read(new)")))
		w.eventually("the listings follow", func() bool { return w.listed("a/old") && !w.listed("b/new") })
		time.Sleep(time.Second) // for the notices that are sent again
		w.equal("another folder is listed anew", strings.Contains(w.requestsOf("ls target"), "READDIR"), false)
	})
}

func TestABrokenRuleFileKeepsDenyingAndStopsAllowing(t *testing.T) {
	each(t, func(w *world) {
		w.files("key", ".env", "later")
		file := w.put(w.tmp+"/conf/rules.json", `{"permissions": {"deny": ["Read(key)"], "allow": ["Read(.env)"]}}`)
		w.mount("--rules", file)
		w.shown(".env")
		w.must(saveByRename(file, "{"))
		w.becomesUnreadable(".env")
		notice := w.audited(func(r audit.Record) bool { return r.Notice == rulesrc.NoticeStoreUnavailable })
		w.contains(notice.Sentence, file+":1")
		w.contains(w.succeeds("status"), file, "failing")

		w.put(w.src+"/.claude/settings.local.json", ruleList("deny", "Read(later)"))
		w.becomesUnreadable("later")
		w.hidden("key")

		w.must(saveByRename(file, ruleList("allow", "Read(.env)")))
		w.becomesReadable("key")
		w.becomesReadable(".env")
	})
}

func TestAPipeInPlaceOfARuleFile(t *testing.T) {
	each(t, func(w *world) {
		w.files("key")
		file := w.put(w.src+"/.denyfs.json", ruleList("deny", "Read(key)"))
		w.mount()
		w.must(syscall.Mkfifo(w.src+"/pipe", 0o600))
		w.must(os.Rename(w.src+"/pipe", file))
		w.audited(func(r audit.Record) bool { return strings.Contains(r.Sentence, "not a regular file") })
		time.Sleep(1500 * time.Millisecond) // Longer than a widening waits.
		w.hidden("key")
		w.unmount()

		done := w.denyfs("check", "key")
		w.equal("status", done.status, 2)
		w.contains(done.stderr, file, "not a regular file")
	})
}

func TestRuleSourcesCannotBeChangedFromTheView(t *testing.T) {
	each(t, func(w *world) {
		named := w.put(w.src+"/conf/rules.json", "{}")
		w.put(w.src+"/staged/settings.json", "{}")
		w.put(w.src+"/dotfiles/denyfs.json", "{}")
		w.must(os.Symlink("dotfiles/denyfs.json", w.src+"/.denyfs.json"))
		w.Setenv("XDG_STATE_HOME", w.src+"/state")
		w.succeeds("rules", "add", "--session", "s", "--deny", "x")
		w.mount("--rules", named)
		w.hidden("state/denyfs")
		for _, name := range []string{"conf/rules.json", ".denyfs.json", "dotfiles/denyfs.json"} {
			w.refused("write "+name, os.WriteFile(w.mnt+"/"+name, nil, 0o600))
			w.refused("remove "+name, syscall.Unlink(w.mnt+"/"+name))
		}
		w.refused("move the folder away", os.Rename(w.mnt+"/conf", w.mnt+"/gone"))
		w.refused("move a folder in", os.Rename(w.mnt+"/staged", w.mnt+"/.claude"))
		w.refused("link a folder in", os.Symlink("staged", w.mnt+"/.claude"))
		w.must(os.Mkdir(w.mnt+"/.claude", 0o700))
		w.refused("create", os.WriteFile(w.mnt+"/.claude/settings.json", nil, 0o600))
	})
}

func TestRulesAddAndRemoveReachAMount(t *testing.T) {
	each(t, func(w *world) {
		w.files("mine", "theirs", "everywhere")
		w.mount("--session", "review")
		w.succeeds("rules", "add", "--session", "other", "--deny", "theirs")
		w.succeeds("rules", "add", "--session", "review", "--deny", "mine")
		w.succeeds("rules", "add", "--deny", "everywhere")
		w.becomesUnreadable("mine")
		w.becomesUnreadable("everywhere")
		w.shown("theirs")
		w.succeeds("rules", "remove", "--session", "review", "--deny", "mine")
		w.becomesReadable("mine")
		for _, args := range [][]string{{"add"}, {"add", "--session", "", "--deny", "x"}, {"add", "--session", "../x", "--deny", "x"}, {"remove", "--deny", "x"}} {
			w.equal(fmt.Sprint("status of ", args), w.denyfs(append([]string{"rules"}, args...)...).status, 2)
		}
	})
}

func TestRulesListsWhatIsInForceAndWhatIsNot(t *testing.T) {
	asUser(t, func(w *world) {
		file := w.put(w.src+"/.denyfs.json", ruleList("deny", "Read(/a\x1b[2J)", "Bash(curl:*)"))
		table := w.succeeds("rules", "--all")
		w.contains(table, `Read(/a\x1b[2J)`, file+":1", "built-in env", "Bash(curl:*)", "not about files")
		w.equal("has an escape character", strings.Contains(table, "\x1b"), false)

		type listing struct {
			Source  string
			Places  []string
			LeftOut string `json:"left_out"`
		}
		var mine []listing
		for line := range strings.Lines(w.succeeds("rules", "--json")) {
			var row listing
			w.must(json.Unmarshal([]byte(line), &row))
			if row.Source == file+":1" {
				mine = append(mine, row)
			}
		}
		if len(mine) != 2 || !slices.Contains(mine[0].Places, w.src+"/a\x1b[2J") || mine[0].LeftOut != "" || mine[1].LeftOut == "" {
			w.Errorf("got %+v", mine)
		}
	})
}

func TestInitDeniesWhatLooksSecretAndOverwritesNothing(t *testing.T) {
	asUser(t, func(w *world) {
		secret := []string{"deploy/id_rsa", "app/[id]/tls.key", "caf\xe9\n\".pem", "{a,b}/*.p12", "secrets/db"}
		plain := []string{"main.go", "deploy/id_rsa.pub", "app/i/note", "pkg/secrets/vault.go", "node_modules/x/test.key", "prod.example.env"}
		w.files(slices.Concat(secret, plain, []string{".env"})...)
		w.put(w.src+"/ca.pem", "-----BEGIN CERTIFICATE-----\n")
		w.put(w.src+"/api/.claude/settings.json", "{}")
		w.contains(w.succeeds("init"), "built-in env", "deploy/id_rsa", `caf\xe9\n`, "api/.claude/settings.json")
		for _, name := range secret {
			w.equal("status for "+name, w.denyfs("check", name).status, 1)
		}
		w.succeeds(slices.Concat([]string{"check", "ca.pem"}, plain)...)

		written := w.read(w.src + "/.denyfs.json")
		w.files("new.key")
		again := w.denyfs("init")
		w.equal("status", again.status, 2)
		w.contains(again.stdout, `"Read(/new.key)"`)
		w.equal("the file", w.read(w.src+"/.denyfs.json"), written)
	})
}

func TestInitOnALargeTree(t *testing.T) {
	asUser(t, func(w *world) {
		w.sh(w.src, `seq -f '%g.key' 5000 | xargs touch`)
		done := w.denyfs("init")
		w.contains(done.stderr, "Searched 5000 names")
		w.contains(done.stdout, "and 4950 more")
		w.contains(w.read(w.src+"/.denyfs.json"), `"Read(*.key)"`)
	})
}

func TestRuleFilesAboveALinkToTheProjectHoldForEveryCommand(t *testing.T) {
	each(t, func(w *world) {
		w.files("sub/key.pem")
		w.put(w.tmp+"/work/.denyfs.json", `{"permissions": {"deny": ["Read(*.pem)"]}}`)
		w.sh(w.tmp, "git init -q src; ln -s ../src work/shop")
		w.equal("check", w.exec(w.tmp, "denyfs", "check", "--workspace", "work/shop", "work/shop/sub/key.pem").status, 1)
		w.equal("run", w.sh(w.tmp, "cd work/shop/sub; denyfs run -- ls"), "")
	})
}

func TestProjectKeyOnADeadDiskKeepsItsDenies(t *testing.T) {
	asRoot(t, func(w *world) {
		w.files("a", ".env")
		server, backing := w.remote(w.tmp + "/net")
		w.must(os.Symlink(w.src, backing+"/shop"))
		rules := w.put(w.tmp+"/rules.json", `{"projects": {"`+w.tmp+`/net/shop": {"deny": ["Read(a)"], "allow": ["Read(.env)"]}}}`)
		w.equal("while it answers", w.denyfs("check", "--rules", rules, ".env").status, 0)
		w.must(server.Kill())
		w.eventually("the allow row stops", func() bool { return w.denyfs("check", "--rules", rules, ".env").status == 1 })
		w.equal("the deny row", w.denyfs("check", "--rules", rules, "a").status, 1)
	})
}
