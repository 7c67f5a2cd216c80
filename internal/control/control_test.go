package control

import (
	"context"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/denyfs/denyfs/internal/audit"
)

// privateFolder has a path too long for a socket's address.
func privateFolder(t *testing.T) string {
	dir := t.TempDir() + "/" + strings.Repeat("long", 40)
	must(t, os.Mkdir(dir, 0o700))
	return dir
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var echo = Handlers{
	Status: func() Status { return Status{Source: "/src"} },
	Check: func(_ context.Context, q Question) audit.Record {
		return audit.Record{Verdict: audit.Deny, Path: q.Path}
	},
}

func TestStatusCheckAndStop(t *testing.T) {
	dir, handlers := privateFolder(t), echo
	stopping := make(chan struct{})
	handlers.Stop = func() { close(stopping) }
	server, err := Listen(dir)
	must(t, err)
	go server.Serve(handlers)
	go func() {
		<-stopping
		server.Close()
	}()

	mounts, err := Mounts(dir)
	if err != nil || len(mounts) != 1 || mounts[0].Source != "/src" {
		t.Fatalf("got %v (%v)", mounts, err)
	}
	if verdict, err := mounts[0].Check(Question{Path: "/src/\xff"}); err != nil || verdict.Path != "/src/\xff" {
		t.Errorf("got %+v (%v)", verdict, err)
	}
	mounts[0].Stop()
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func TestStaleSocketIsRemoved(t *testing.T) {
	dir := privateFolder(t)
	folder, err := openFolder(dir)
	must(t, err)
	defer folder.Close()
	dead, err := net.ListenUnix("unix", address(folder, "dead"+socketSuffix))
	must(t, err)
	dead.SetUnlinkOnClose(false)
	must(t, dead.Close())
	must(t, os.WriteFile(dir+"/file"+socketSuffix, nil, 0o600))

	mounts, err := Mounts(dir)
	if left, _ := os.ReadDir(dir); err != nil || len(mounts) != 0 || len(left) != 1 || !left[0].Type().IsRegular() {
		t.Errorf("got %v (%v), left %v", mounts, err, left)
	}
}

func TestAnotherUserGetsNoAnswer(t *testing.T) {
	dir := privateFolder(t)
	server, err := Listen(dir)
	must(t, err)
	server.uid++
	go server.Serve(echo)
	defer server.Close()
	if mounts, err := Mounts(dir); len(mounts) != 0 {
		t.Errorf("got %v (%v)", mounts, err)
	}
}

func TestFolderOpenToOthersIsRefused(t *testing.T) {
	dir := privateFolder(t)
	must(t, os.Chmod(dir, 0o750))
	if _, err := Listen(dir); err == nil || !strings.Contains(err.Error(), "0700") {
		t.Errorf("got %v", err)
	}
}

func TestGarbageDoesNotStopTheServer(t *testing.T) {
	dir := privateFolder(t)
	server, err := Listen(dir)
	must(t, err)
	go server.Serve(echo)
	defer server.Close()
	conn, err := dial(dir + "/" + server.name)
	must(t, err)
	defer conn.Close()
	_, err = conn.Write([]byte("hello\n"))
	must(t, err)
	if mounts, err := Mounts(dir); err != nil || len(mounts) != 1 {
		t.Errorf("got %v (%v)", mounts, err)
	}
}
