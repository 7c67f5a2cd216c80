package test

import (
	"os"
	"testing"
)

// sides prints, for a toolchain and for a build cache, whether the filter serves it.
const sides = `for folder in ~/.pyenv ~/.cache/go-build; do stat -f -c %T $folder/ | grep -q fuse && echo filtered || echo native; done`

func (w *world) withToolchainAndCache() {
	w.put(w.home+"/.pyenv/lib/ca.pem", "certificate")
	w.put(w.home+"/.cache/go-build/hosts", secret)
}

func TestRunMountsToolchainsAndBuildCachesNatively(t *testing.T) {
	each(t, func(w *world) {
		w.withToolchainAndCache()
		w.prints(w.confined(w.src, sides+"; cat ~/.pyenv/lib/ca.pem; "+tryWriting("~/.pyenv/x"), "--deny", "*.pem"), "native", "native", "certificate")
		w.prints(w.confined(w.src, "ls ~/.cache/go-build; echo built > ~/.cache/go-build/object"))
		w.equal("the host's cache", w.list(w.home+"/.cache/go-build"), []string{"hosts"})

		w.prints(w.confined(w.src, sides+"; cat ~/.pyenv/lib/ca.pem", "--deny", "Read(~/.pyenv/**/*.pem)"), "filtered", "native")
		w.prints(w.confined(w.src, sides+"; cd ~/.cache/go-build; cat object; "+tryWriting("object"), "--deny", "Edit(~/.cache/go-build/object)"),
			"native", "filtered", "built")
		w.prints(w.confined(w.src, sides+"; "+tryWriting("~/.cache/go-build/object"), "--read-only"), "native", "filtered")
		w.prints(w.confined(w.src, sides, "--allow", "Edit(~/.pyenv/lib/**)", "--allow", "Edit(~/.cache/**)"), "filtered", "filtered")
		// With no guard on sockets, the person could make one in a toolchain, but not in the private home.
		if os.Geteuid() != 0 {
			w.prints(w.confined(w.src, sides, "--nested"), "filtered", "native")
		}
	})
}

func TestRunFiltersANativeToolchainAndCacheOnceARowMatches(t *testing.T) {
	each(t, func(w *world) {
		w.withToolchainAndCache()
		command := w.startConfined(`cd ~; echo built > .cache/go-build/object; echo kept > .cache/go-build/other; echo ready
			while [ -e .pyenv/lib/ca.pem ] || [ -e .cache/go-build/object ]; do sleep 0.05; done; cat .cache/go-build/other`, "--session", "s")
		command.expect("ready")
		w.sh(w.src, `denyfs rules add --session s --deny 'Read(~/.pyenv/lib/ca.pem)'; denyfs rules add --session s --deny 'Read(~/.cache/go-build/object)'`)
		command.expect("kept")
	})
}

func TestRunMountsNothingThatALinkInThePrivateHomeLeadsTo(t *testing.T) {
	each(t, func(w *world) {
		w.put(w.home+"/diary/entry", secret)
		w.prints(w.confined(w.src, "mkdir -p ~/.cache; ln -s ~/diary ~/.cache/go-build"))
		w.withToolchainAndCache()
		w.prints(w.confined(w.src, "cat ~/.cache/go-build/entry; test -L ~/.cache/go-build && echo kept"), "kept")
	})
}
