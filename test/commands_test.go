package test

import (
	"os"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestCommands runs the terminal sessions in testdata/commands.
func TestCommands(t *testing.T) {
	each(t, func(w *world) {
		testscript.Run(w.T, testscript.Params{
			Dir:         "testdata/commands",
			WorkdirRoot: w.tmp,
			Setup: func(env *testscript.Env) error {
				env.Setenv("HOME", env.WorkDir+"/home")
				env.Setenv("GORACE", os.Getenv("GORACE"))
				return os.MkdirAll(env.WorkDir+"/home", 0o755)
			},
			Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
		})
	})
}

// exits is the script command "exits STATUS PROGRAM ARGS...".
func exits(script *testscript.TestScript, _ bool, args []string) {
	got := "exit status 0"
	if err := script.Exec(args[1], args[2:]...); err != nil {
		got = err.Error()
	}
	if got != "exit status "+args[0] {
		script.Fatalf("%s, want %s", got, args[0])
	}
}
