package test

import (
	"context"
	"os"
	"testing"

	"github.com/denyfs/denyfs/fs"
	"github.com/denyfs/denyfs/judge"
	"github.com/denyfs/denyfs/rulesrc"
)

// wiring is how a program calls the three packages.
type wiring struct {
	rules rulesrc.Config
	judge judge.Options
	fs    fs.Options
	point string
	// wrap, if set, makes the mount's judge.
	wrap func(*judge.Judge) fs.Judge
}

// serveHere mounts from this process, which must then use the view only through other programs.
func (w *world) serveHere(change func(*wiring)) (*rulesrc.Rules, *judge.Judge, error) {
	c := wiring{rulesrc.Config{Root: w.src}, judge.Options{Source: w.src}, fs.Options{Source: w.src}, w.mnt, nil}
	change(&c)
	rules, err := rulesrc.Open(w.Context(), c.rules)
	w.must(err)
	c.judge.Rules = rules
	j, err := judge.New(c.judge)
	if err != nil {
		return nil, nil, err
	}
	w.Cleanup(func() { _ = j.Close() })
	if c.fs.Judge = j; c.wrap != nil {
		c.fs.Judge = c.wrap(j)
	}
	server, err := fs.Mount(c.point, c.fs)
	if err == nil {
		w.Cleanup(func() { _ = server.Close() })
	}
	return rules, j, err
}

// worksInView runs a script that finds the view in $M. A child that started in it would wait for its stopped parent.
func (w *world) worksInView(script string) bool {
	return w.sh(w.tmp, "M="+w.mnt+"; if ("+script+") >/dev/null 2>&1; then echo yes; fi") != ""
}

func TestLibraryGuardsWhateverTheSpelling(t *testing.T) {
	each(t, func(w *world) {
		w.files("token", "named", "plain", "state/kept", "hook")
		w.sh(w.tmp, "ln -s src link; ln -s mnt view; echo {} > src/rules.json; echo '#!/bin/sh' > src/hook; chmod +x src/hook")
		link := w.tmp + "/link"
		_, _, err := w.serveHere(func(c *wiring) {
			c.rules = rulesrc.Config{Root: link, RuleFiles: []string{link + "/rules.json"}, Deny: []string{"Read(/token)", "Read(/" + w.mnt + "/named)"}}
			c.judge = judge.Options{Source: link, StateDir: link + "/state", Session: "s", Hook: link + "/hook"}
			c.fs.Source, c.point = link, w.tmp+"/view"
		})
		w.must(err)
		for _, script := range []string{"cat $M/token", "cat $M/named", "cat $M/state/kept", "echo >> $M/rules.json", "echo >> $M/hook"} {
			w.equal(script, w.worksInView(script), false)
		}
		w.equal("a plain file can be written", w.worksInView("echo >> $M/plain"), true)
	})
}

func TestLibraryFollowsTheRulesWhileItServes(t *testing.T) {
	each(t, func(w *world) {
		w.files("token", "plain")
		file := w.put(w.tmp+"/rules.json", "{}")
		rules, j, err := w.serveHere(func(c *wiring) { c.rules.RuleFiles = []string{file} })
		w.must(err)
		ended, end := context.WithCancel(w.Context())
		end()
		rules.Watch(ended)
		w.equal("at first", w.worksInView("stat $M/token $M/plain"), true)
		w.put(file, `{"permissions": {"deny": ["Read(/token)"]}}`)
		w.eventually("the new row holds", func() bool { return !w.worksInView("stat $M/token") })

		w.must(j.Close())
		w.equal("a closed judge allows", w.worksInView("cat $M/plain"), false)
		w.eventually("unwatched rules give no answer", func() bool { _, err := rules.Current(w.Context()); return err != nil })
		defer rules.Follow()()
		_, err = rules.Current(w.Context())
		w.must(err)
	})
}

func TestLibraryRefusesPartsThatDoNotFit(t *testing.T) {
	each(t, func(w *world) {
		other := w.tmp + "/other"
		w.must(os.Mkdir(other, 0o755))
		w.must(os.Mkdir(w.src+"/inner", 0o755))
		for what, change := range map[string]func(*wiring){
			"another root":              func(c *wiring) { c.rules.Root = other },
			"another source":            func(c *wiring) { c.fs.Source = other },
			"another project":           func(c *wiring) { c.judge.Project = other },
			"the judge's mount point":   func(c *wiring) { c.judge.Mountpoint = other },
			"the rules' mount point":    func(c *wiring) { c.rules.Mountpoint = other },
			"a mount inside the source": func(c *wiring) { c.point = w.src + "/inner" },
			"a read-only judge":         func(c *wiring) { c.judge.ReadOnly = true },
			"a sole user, and others":   func(c *wiring) { c.judge.SoleUser, c.fs.AllowOther = true, true },
		} {
			if _, _, err := w.serveHere(change); err == nil {
				w.Fatalf("%s: mounted", what)
			}
		}
	})
}
