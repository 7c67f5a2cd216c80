package test

import "testing"

func TestToolsCanEditAnEnvTemplate(t *testing.T) {
	each(t, func(w *world) {
		w.put(w.src+"/.env.example", "A=1\n")
		secrets := []string{".env.bak", ".env.tmp", ".env.dist.local", ".env.sample.prod", ".env.example.override", ".env.example.2026", ".env.sample.bak"}
		w.files(secrets...)
		w.mount()
		w.sh(w.mnt, `sed s/1/2/ .env.example > .env.example.tmp; mv .env.example.tmp .env.example
			for round in 2 3; do sed -i.orig s/$round/$((round + 1))/ .env.example; done
			next=$(mktemp .env.example.oXXXXXX); cat .env.example.orig .env.example > $next
			mv .env.example .env.example~; mv $next .env.example; rm .env.example~ .env.example.orig`)
		w.equal("the view", w.sh(w.mnt, "ls -A; cat .env.example"), ".env.example\nA=3\nA=4\n")
		w.hidden(secrets...)
	})
}
