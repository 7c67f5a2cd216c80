package test

import (
	"fmt"
	"os"
	"testing"
	"time"
)

// asOtherUser runs a Python script in the view as an ordinary user, and returns what it prints.
// The script's step() waits until between has run on the host.
func (w *world) asOtherUser(script string, between func()) string {
	w.Helper()
	w.must(os.Chmod(w.src, 0o777))
	prelude := fmt.Sprintf(`import os, time
def step():
    open("%[1]s/waiting", "w").close()
    while os.path.exists("%[1]s/waiting"): time.sleep(0.01)
def attempt(call, *args):
    try: call(*args); print("allowed")
    except OSError: print("refused")
`, w.tmp+"/steps")
	w.must(os.Mkdir(w.tmp+"/steps", 0o777))
	w.must(os.Chmod(w.tmp+"/steps", 0o777))
	go func() {
		for w.Context().Err() == nil {
			time.Sleep(5 * time.Millisecond)
			if _, err := os.Stat(w.tmp + "/steps/waiting"); err == nil {
				between()
				_ = os.Remove(w.tmp + "/steps/waiting")
			}
		}
	}()
	user := fmt.Sprint(ordinaryUser)
	done := w.exec(w.mnt, "setpriv", "--reuid", user, "--regid", user, "--clear-groups", "/usr/bin/python3", "-c", prelude+script)
	return done.stdout + done.stderr
}

// The kernel checks a user's rights on the file that it knows, so the daemon must never act on another in its place.
func TestOtherUserGainsNoRightsThroughAReplacedFile(t *testing.T) {
	for name, c := range map[string]struct {
		script, host string
	}{
		"renamed over": {script: `
open("mine", "w").close(); held = os.open("mine", os.O_PATH); os.rename("roots", "mine")
attempt(os.chmod, f"/proc/self/fd/{held}", 0o4755)`},
		"inode number reused": {host: "mkdir -m 700 mine", script: `
os.mkdir("mine"); held = os.open("mine", os.O_PATH); os.rmdir("mine"); step()
attempt(os.chmod, f"/proc/self/fd/{held}", 0o777)`},
		"closed by the host": {host: "chmod 600 public", script: `
open("public").close(); step()
attempt(open, "public")`},
	} {
		t.Run(name, func(t *testing.T) {
			asRoot(t, func(w *world) {
				w.files("roots", "public")
				w.must(os.Chmod(w.src+"/roots", 0o600))
				w.mount("--allow-other")
				w.equal("the attempt", w.asOtherUser(c.script, func() { w.exec(w.src, "sh", "-c", c.host) }), "refused\n")
			})
		})
	}
}

func TestOnlyAWriteByAnotherUserClearsSetuid(t *testing.T) {
	asRoot(t, func(w *world) {
		w.sh(w.src, "echo > kept; echo > written; chmod 4755 kept; chmod 4777 written")
		w.mount("--allow-other")
		w.asOtherUser(`attempt(os.chown, "kept", -1, -1); open("written", "a").write("x")`, nil)
		w.equal("the modes", w.sh(w.src, "stat -c %a kept written"), "4755\n777\n")
	})
}
