package test

import (
	"fmt"
	"os"
	"testing"
)

func TestRunTakesItsFlagsFromTheUsersFile(t *testing.T) {
	each(t, func(w *world) {
		w.files("one", "two", "three")
		w.put(w.src+"/list", "three\n")
		w.Setenv("COLOUR", "red")
		w.put(w.home+"/.config/denyfs/rules.json", fmt.Sprintf(`{
			"projects": {%q: {"run": {"deny": "two", "ignoreFile": ["list"], "unsetEnv": ["COLOUR"], "noNetwork": false}}, "/usr": {"run": {"deny": ["list"]}}},
			"run": {"deny": ["one"], "readOnly": true, "noNetwork": true}}`, w.src))
		network, err := os.Readlink("/proc/self/ns/net")
		w.must(err)
		script := tryReading("one two three list") + "; " + tryWriting("new") + "; echo $COLOUR; readlink /proc/self/ns/net"
		w.prints(w.confined(w.src, script), "list", network)
		w.prints(w.confined(w.src, script, "--read-only=false", "--deny", "list"), "new", network)
		w.prints(w.confined(w.src, "echo $COLOUR", "--no-discover"), "red")
		w.equal("check's status", w.denyfs("check", "two").status, 1)
		w.mount()
		w.shown("one")
	})
}

func TestSavedFlagsHoldInTheProjectsRealWorktrees(t *testing.T) {
	asUser(t, func(w *world) {
		w.sh(w.src, "git init -q; git commit -qm first --allow-empty; git worktree add -q ../side; mkdir ../other; cp ../side/.git ../other")
		w.Setenv("MY_TOKEN", "kept")
		w.put(w.home+"/.config/denyfs/rules.json", fmt.Sprintf(`{"projects": {%q: {"run": {"keepEnv": ["MY_TOKEN"]}}}}`, w.src))
		w.prints(w.confined(w.tmp+"/side", "echo $MY_TOKEN"), "kept")
		w.prints(w.confined(w.tmp+"/other", "echo $MY_TOKEN"))
	})
}

func TestAProjectCannotSaveFlags(t *testing.T) {
	asUser(t, func(w *world) {
		w.files(".env")
		w.put(w.src+"/.denyfs.json", fmt.Sprintf(`{"run": {"noBuiltin": ["all"]}, "projects": {%q: {"run": {"allow": [".env"]}}}}`, w.src))
		w.contains(w.confined(w.src, "cat .env").stderr, ".denyfs.json:1 is left out")
		w.contains(w.succeeds("rules"), `"run"`, "only your own rule file")
	})
}

func TestAMistakeInSavedFlagsStopsTheRun(t *testing.T) {
	asUser(t, func(w *world) {
		for saved, want := range map[string]string{
			`{"no-network": true}`: "noNetwork", `{"noNetwork": "true"}`: "true or false", `{"deny": true}`: "a list",
			`{"session": []}`: "one string", `{"deny": [1]}`: "list of strings", `["--signing"]`: "not an object",
			`{"socket": ["$UNSET/x"]}`: "$UNSET", `{"hook": ""}`: "empty path", `{"hook": "./check"}`: "relative path",
		} {
			w.put(w.home+"/.config/denyfs/rules.json", "{\n\"run\": "+saved+"}")
			done := w.denyfs("run", "true")
			w.equal("status for "+saved, done.status, 125)
			w.contains(done.stderr, "rules.json:2", want)
		}
	})
}
