package test

import (
	"os"
	"testing"
)

func TestToolsCanEditAnEnvTemplate(t *testing.T) {
	each(t, func(w *world) {
		w.put(w.src+"/.env.example", "A=1\n")
		w.mount()
		w.sh(w.mnt, `sed s/1/2/ .env.example > .env.example.tmp; chmod 644 .env.example.tmp; mv .env.example.tmp .env.example
			for round in 2 3; do sed -i.bak s/$round/$((round + 1))/ .env.example; done
			grep -q A=3 .env.example.bak; cp .env.example .env.example.bak; echo B=1 >> .env.example.bak; mv .env.example.bak .env.example
			next=$(mktemp .env.example.XXXXXXXX); cat .env.example > $next; mv .env.example .env.example~; mv $next .env.example; rm .env.example~`)
		w.equal("the source", w.sh(w.src, "ls -A; cat .env.example"), ".env.example\nA=4\nB=1\n")
	})
}

func TestTemplatesCopyThatTheHostWroteStaysHidden(t *testing.T) {
	each(t, func(w *world) {
		w.files(".env.sample.prod", "other")
		w.mount()
		w.must(os.WriteFile(w.mnt+"/.env.sample.later", []byte("A=1"), 0o644))
		w.shown(".env.sample.later")
		w.files(".env.sample.later")
		for _, name := range []string{".env.sample.prod", ".env.sample.later"} {
			w.eventually(name+" is not listed", func() bool { return !w.listed(name) })
			w.hidden(name)
			w.refused("a write to "+name, os.WriteFile(w.mnt+"/"+name, nil, 0o644))
			w.refused("a rename onto "+name, os.Rename(w.mnt+"/other", w.mnt+"/"+name))
		}
		_, err := os.OpenFile(w.mnt+"/.env.dist.local", os.O_RDWR|os.O_CREATE, 0o644)
		w.refused("a handle that could read what is saved later", err)
	})
}
