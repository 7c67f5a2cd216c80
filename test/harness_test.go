// Package test drives the built denyfs binary on real mounts.
//
// A test hands its body to each, which runs it as root and as an ordinary user.
// Every run is a process of its own, since only its user can enter a rootless
// mount, and since a process stuck in a hung mount can be killed.
package test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

const (
	// ordinaryUser is the uid and gid of the user whom root runs cases as.
	ordinaryUser = 4242
	// caseFolderVar tells a process that it is one run of a case, and where.
	caseFolderVar = "DENYFS_TEST_CASE"
)

// caseLimit is how long one run of a case may take.
var caseLimit = time.Duration(setting("MINUTES", 3)) * time.Minute

// scratch holds the binaries and a folder for each run of a case.
var scratch string

func TestMain(m *testing.M) {
	if signal.Ignored(syscall.SIGHUP) { // Under nohup, the programs that the tests start would ignore it too.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	if folder := os.Getenv(caseFolderVar); folder != "" {
		clearUpIfOrphaned(folder)
		m.Run()
		return
	}
	// Not in /tmp, which denyfs run replaces with a private one.
	folder, err := os.MkdirTemp("/var/tmp", "denyfs-test-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(folder)
	scratch = folder
	if os.Geteuid() != 0 {
		fmt.Println("Not started by root: the runs that need root are skipped.")
	}
	m.Run()
}

// each runs body as root and as an ordinary user, each time in a new world.
func each(t *testing.T, body func(*world)) {
	t.Helper()
	asRoot(t, body)
	asUser(t, body)
}

// asRoot runs body in a new world, as root.
func asRoot(t *testing.T, body func(*world)) {
	t.Helper()
	t.Run("root", func(t *testing.T) { runCase(t, 0, body) })
}

// asUser runs body in a new world, as an ordinary user.
func asUser(t *testing.T, body func(*world)) {
	t.Helper()
	t.Run("user", func(t *testing.T) { runCase(t, ordinaryUser, body) })
}

func runCase(t *testing.T, uid int, body func(*world)) {
	if folder := os.Getenv(caseFolderVar); folder != "" {
		body(newWorld(t, folder))
		return
	}
	if uid == 0 && os.Geteuid() != 0 {
		t.Skip("needs root")
	}
	t.Parallel()
	if err := build(); err != nil {
		t.Fatal(err)
	}
	folder, err := os.MkdirTemp(scratch, "")
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(folder)

	var output bytes.Buffer
	process := caseProcess(t.Name(), folder)
	process.Stdout, process.Stderr = &output, &output
	err = supervise(process, folder, uid)
	switch {
	case err == nil && strings.Contains(output.String(), "--- PASS: "+t.Name()+" "):
		t.Logf("\n%s", quoted(output.String()))
	case err == nil && os.Geteuid() != 0:
		t.Skipf("\n%s", quoted(output.String()))
	default:
		t.Errorf("did not pass (%v):\n%s", err, quoted(output.String()))
	}
	reports, _ := filepath.Glob(folder + "/log/race.*")
	for _, report := range reports {
		text, _ := os.ReadFile(report)
		t.Errorf("the race detector reports:\n%s", text)
	}
}

// quoted drops the progress lines from a case's output, and marks the rest so
// that go test does not take it for its own.
func quoted(output string) string {
	output = regexp.MustCompile(`(?m)^(=== .*|\s*--- PASS.*|PASS|FAIL)\n`).ReplaceAllString(output, "")
	return regexp.MustCompile(`(?m)^(.)`).ReplaceAllString(output, "| $1")
}

// caseProcess runs this test binary again, for the one named case.
func caseProcess(name, folder string) *exec.Cmd {
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(name), "/", "$/^") + "$"
	process := exec.Command(scratch+"/cases", "-test.v", "-test.run="+pattern,
		"-test.timeout="+caseLimit.String(), fmt.Sprintf("-test.short=%t", testing.Short()))
	process.Env = caseEnvironment(folder)
	process.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: orphaned}
	process.WaitDelay = time.Second
	return process
}

func caseEnvironment(folder string) []string {
	path := []string{scratch + "/bin", "/usr/local/bin", "/usr/bin", "/bin", "/usr/sbin", "/sbin"}
	if goTool, err := exec.LookPath("go"); err == nil {
		path = append(path, filepath.Dir(goTool))
	}
	if gitFolder := os.Getenv("DENYFS_TEST_GIT"); gitFolder != "" {
		path = slices.Insert(path, 0, gitFolder)
	}
	env := []string{
		"PATH=" + strings.Join(path, ":"),
		"HOME=" + folder + "/home",
		"XDG_STATE_HOME=" + folder + "/state",
		"XDG_RUNTIME_DIR=" + folder + "/runtime",
		"LC_ALL=C.UTF-8",
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com",
		"GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com",
		"GORACE=atexit_sleep_ms=0 log_path=" + folder + "/log/race",
		caseFolderVar + "=" + folder,
	}
	// Variables of the tests' own, such as a seed or a length, reach the case.
	for _, variable := range os.Environ() {
		if strings.HasPrefix(variable, "DENYFS_TEST_") {
			env = append(env, variable)
		}
		// These choose the hash and the format of refs for each new repository.
		if strings.HasPrefix(variable, "GIT_DEFAULT_") {
			env = append(env, variable)
		}
	}
	return env
}

// build puts denyfs, and a copy of this test binary, where any user can run them.
var build = sync.OnceValue(func() error {
	compile := exec.Command("go", "build", "-buildvcs=false", "-o", scratch+"/bin/denyfs", "../cmd/denyfs")
	compile.Env = append(os.Environ(), "CGO_ENABLED=0")
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		compile.Args = slices.Insert(compile.Args, 2, "-race")
		compile.Env = append(compile.Env, "CGO_ENABLED=1")
	}
	if output, err := compile.CombinedOutput(); err != nil {
		return fmt.Errorf("building denyfs: %w\n%s", err, output)
	}
	self, err := os.ReadFile("/proc/self/exe")
	err = errors.Join(err, os.WriteFile(scratch+"/cases", self, 0o755), dependOnSources())
	for _, path := range []string{"", "/bin", "/bin/denyfs", "/cases"} {
		err = errors.Join(err, os.Chmod(scratch+path, 0o755))
	}
	return err
})

// dependOnSources lists every folder of the checkout, so that go test does not
// answer from its cache once a file that only a child process reads has changed.
func dependOnSources() error {
	return filepath.WalkDir("..", func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && entry.Name() == ".git" {
			return fs.SkipDir
		}
		return err
	})
}
