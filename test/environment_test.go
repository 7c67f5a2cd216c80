package test

import (
	"strings"
	"testing"
)

func TestRunLeavesSecretVariablesOut(t *testing.T) {
	each(t, func(w *world) {
		w.put(w.src+"/.env.test", "COMMITTED=x7\n")
		w.sh(w.src, "git init -q && git add -A && git commit -qm first")
		w.put(w.src+"/web/.env", "FROM_FILE="+secret+"\nPORT=3000\n")
		for name, value := range map[string]string{
			"GH_TOKEN": secret, "FROM_FILE": secret, "QUEUE": "amqp://me:" + secret + "@a.test", "DIRENV_DIFF": secret,
			"PORT": "3000", "COMMITTED": "x7", "SHOP_KEY": "wanted", "ANTHROPIC_API_KEY": "own",
		} {
			w.Setenv(name, value)
		}
		const script = "echo $PORT $COMMITTED $SHOP_KEY $ANTHROPIC_API_KEY; cat /proc/*/environ /proc/*/task/*/environ >&2; true"
		done := w.confined(w.src+"/web", script, "--keep-env", "SHOP_*", "--agent", "claude")
		w.prints(done, "3000", "x7", "wanted", "own")
		w.equal("a secret is readable", strings.Contains(done.stderr, secret), false)
		w.contains(done.stderr, "environment: DIRENV_DIFF FROM_FILE GH_TOKEN QUEUE.")
		w.prints(w.confined(w.src, "echo $SHOP_KEY$ANTHROPIC_API_KEY.", "--keep-env", "SHOP_*", "--unset-env", "SHOP_KEY"), ".")
		w.contains(w.denyfs("run", "--keep-env", "[", "--", "true").stderr, "--keep-env")
	})
}

func TestRunLeavesOutWhatAnEnvFileAboveHasSet(t *testing.T) {
	each(t, func(w *world) {
		shop := w.home + "/work/shop"
		w.put(shop+"/web/src/main.js", "code")
		w.gitCommitAll(shop)
		w.put(shop+"/web/.env", "BETWEEN="+secret+"\n")
		w.put(w.home+"/work/.envrc", "export ABOVE="+secret+"\nexport PORT=3000\n")
		for name, value := range map[string]string{"BETWEEN": secret, "ABOVE": secret, "PORT": "3000", "DIRENV_DIR": "-" + w.home + "/work"} {
			w.Setenv(name, value)
		}
		w.prints(w.confined(shop+"/web/src", "echo $BETWEEN $ABOVE $PORT"), "3000")
	})
}
