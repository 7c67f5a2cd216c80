package test

import "testing"

func TestRunShowsADeniedFileOfAnotherOwnerAsUnchanged(t *testing.T) {
	for _, owner := range []string{":77", "77:77"} {
		t.Run(owner, func(t *testing.T) {
			each(t, func(w *world) {
				w.put(w.src+"/key.pem", secret)
				w.put(w.src+"/main.go", "code")
				w.privileged("chown", owner, w.src+"/key.pem")
				w.gitCommitAll(w.src)
				const work = "echo more >> main.go && git add -A && git stash -q && git stash pop -q && git status --porcelain"
				const indexState = "sha256sum .git/index; stat -c '%i %y %z' .git/index"
				before := w.sh(w.src, indexState)
				w.prints(w.confined(w.src, "git --no-optional-locks status --porcelain", "--deny", "*.pem"))
				w.equal("the host's index", w.sh(w.src, indexState), before)
				const inPlace = "git --no-optional-locks status -s && cp -a .git/index .git/saved && ln .git/index .git/link && rm .git/link && " +
					"git --no-optional-locks status -s && cp .git/saved .git/index && touch .git/index && git status -s"
				w.prints(w.confined(w.src, inPlace, "--deny", "*.pem"))
				w.sh(w.src, "git fsck")
				w.gitStatusIs(w.src, "")
				w.prints(w.confined(w.src, work, "--deny", "*.pem"), "M", "main.go")
				w.gitStatusIs(w.src, " M main.go\n")
			})
		})
	}
}
