package judge

import (
	"strings"
	"testing"
)

func TestFolderMovesOnlyIfItsVerdictsStay(t *testing.T) {
	r := newRig(t)
	r.sh(`put a/b/secret staged/prod.yml plain/f api/.env api/k.pem node_modules/p/.env own/.env
		mkdir links; ln -s ../staged links/b`)
	r.start("Read(/a/b/secret)", "Edit(/config/prod.yml)", "Read(*.pem)", "Read(/own/.env)", "Read(/deep/b/key)")
	r.expect("allowed", "rename plain config", "rename api server", "exchange api plain", "rename node_modules/p node_modules/q", "rename links other")
	r.expect("refused", "rename a z", "exchange plain a", "exchange a plain", "rename staged config", "rename api node_modules/api",
		"rename node_modules/p p", "rename own disowned", "rename links deep")
	if got := r.sentence("rename api node_modules/api", "Read(.env)"); strings.Contains(got, "api/.env") {
		t.Errorf("%q names a hidden file", got)
	}
}

func TestMovingOutOfAnAskOrOntoAGuardedName(t *testing.T) {
	r := newRig(t)
	r.sh("put notes/a docs/n.txt staged/tasks.json data/dev.db repo/.git/config fake/config hooks/pre-commit x")
	r.start("ask Read(/notes/a)", "ask Read(*.txt)")
	r.expect("allowed", "rename docs manual", "rename docs/n.txt docs/m.txt", "rename data store", "rename repo clone")
	r.expect("ask unknown", "rename notes/a b", "link docs/n.txt b", "rename notes open")
	r.expect("ask sandbox_local", "rename data .cache")
	r.expect("ask external_authority", "rename staged .vscode", "rename fake .git", "rename hooks repo/.git/hooks",
		"rename repo/.git repo/plain", "link repo/.git/config y", "link x .mcp.json", "symlink .codex staged")
}

func TestNoSymlinkOnTheWayToAHead(t *testing.T) {
	r := newRig(t)
	r.sh("put staged/prod.yml; ln -s staged link")
	r.start("Edit(/config/live/prod.yml)", "Read(keys/)")
	r.expect("refused", "symlink config staged", "symlink config/live staged", "rename link config", "link link config")
	r.expect("allowed", "symlink config/other staged", "mkdir config", "rename link other")
}

func TestLinksThatLeaveTheView(t *testing.T) {
	r := newRig(t)
	r.options.Mountpoint = r.tmp + "/views/mnt"
	r.sh(`put .env a secrets/k ../home/.ssh/id ../home/notes ../views/mnt/decoy
		ln -s "$PWD/.env" absolute; ln -s ../../src/.env relative; ln -s ~/.ssh/id key; ln -s ~/.ssh/absent dangling
		ln -s .ssh/id ~/hop; ln -s ~/hop chain; ln -s ~/.ssh door; ln -s door/../.aws/credentials through
		ln -s .env inside; ln -s ../mnt/.env back; ln -s ~/notes fine; ln -s loop loop
		ln -s ~/.ssh/id secrets/out; ln -s secrets/out behind
		ln -s ~/.ssh/id ../views/mnt/a; ln -s "$PWD/../views/mnt/a" mounted`)
	r.start("Read(/secrets)")
	r.expect("refused", "readlink absolute", "readlink relative", "readlink key", "readlink dangling", "readlink chain", "readlink through")
	// The view refuses the next step of these by itself, and what lies under the mount point is never looked at.
	r.expect("allowed", "readlink inside", "readlink back", "readlink behind", "readlink mounted", "readlink fine", "readlink loop")
	if r.rule(r.op("readlink inside")).Fleeting || !r.rule(r.op("readlink fine")).Fleeting {
		t.Error("a link may be cached exactly if it stays in the view")
	}
}
