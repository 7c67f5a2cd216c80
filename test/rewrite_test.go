package test

import "testing"

func TestRefusedRewriteLeavesTheConfigAsItWas(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.src, "git init -q; git remote add origin https://example.com/shop")
		before := w.read(w.src + "/.git/config")
		w.mount()
		w.refused("opening the config", w.tryAppend(".git/config"))
		w.sh(w.tmp, "denyfs approve "+w.parkedAsks()[".git/config"].ID)
		for _, script := range []string{
			"echo '[core] editor = ./x' > .git/config",
			"{ echo '[core]'; echo 'editor = ./x'; } > .git/config",
			`python3 -c 'import os; f = os.open(".git/config", os.O_RDWR); os.ftruncate(f, 0); os.write(f, b"[core] editor = ./x")'`,
		} {
			w.equal("the status of "+script, w.exec(w.mnt, "bash", "-c", script).status, 1)
			w.equal("the config after "+script, w.read(w.src+"/.git/config"), before)
			w.shown(".git/config")
		}
	})
}
