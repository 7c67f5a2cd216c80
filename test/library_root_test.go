package test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/denyfs/denyfs"
)

// tenant makes a project with a home of its own, whose rule file hides the file that has the tenant's name.
func (w *world) tenant(name string) denyfs.Config {
	top := w.tmp + "/" + name
	for _, file := range []string{"ann", "bob", "cat", "flagged", "ignored", ".env"} {
		w.put(top+"/project/"+file, secret)
	}
	w.put(top+"/home/.config/denyfs/rules.json", `{"permissions": {"deny": ["Read(`+name+`)"]}}`)
	w.put(top+"/project/agent/settings.json", `{"permissions": {"deny": ["Read(flagged)"]}}`)
	w.put(top+"/project/ignore", "ignored\n")
	return denyfs.Config{
		Dir: top + "/project", IgnoreFiles: []string{"ignore"},
		Env: []string{"HOME=" + w.home, "PATH=/usr/bin:/bin", "HOME=" + top + "/home", "CLAUDE_CONFIG_DIR=agent"},
	}
}

func TestLibraryKeepsMountsAndRunsApart(t *testing.T) {
	each(t, func(w *world) {
		const readable = `for f in ann bob cat flagged ignored .env; do if cat $f >/dev/null 2>&1; then printf '%s ' $f; fi; done; cat .denyfs-refusals`
		before, err := os.Getwd()
		w.must(err)
		views := map[string]*denyfs.View{}
		for _, name := range []string{"ann", "bob"} {
			config := w.tenant(name)
			config.Project, config.Mountpoint = ".", "../view"
			views[name], err = denyfs.Mount(w.Context(), config)
			w.must(err)
		}
		output, err := os.Create(w.tmp + "/log/output")
		w.must(err)
		var messages strings.Builder
		config := w.tenant("cat")
		config.Messages = &messages
		status, err := denyfs.Run(w.Context(), config, denyfs.Command{Args: []string{"sh", "-c", readable + "; echo $HOME $PWD; exit 3"}, Stdout: output})
		w.must(err)
		w.equal("the run's status", status, 3)
		w.contains(w.read(output.Name()), "ann bob Refused", "`Read(cat)`", w.tmp+"/cat/home "+config.Dir+"\n")
		w.contains(messages.String(), "refused:", "Read(cat)")
		w.contains(w.sh(w.tmp+"/ann/view", readable), "bob cat Refused", "`Read(ann)`")
		w.contains(w.sh(w.tmp+"/bob/view", readable), "ann cat Refused", "`Read(bob)`")

		// The control socket is in the tenant's own state folder.
		w.sh(w.tmp, "env -u XDG_STATE_HOME HOME=$PWD/ann/home denyfs status ann/view")
		w.must(views["ann"].Close())
		w.equal("a closed view is mounted", isMounted(w.tmp+"/ann/view"), false)
		w.contains(w.sh(w.tmp+"/bob/view", "cat ann"), secret)
		w.sh(w.tmp, "denyfs unmount bob/view")
		w.must(views["bob"].Wait())

		for name, other := range map[string]string{"ann": "bob", "bob": "cat", "cat": "ann"} {
			audit := w.read(w.tmp + "/" + name + "/home/.local/state/denyfs/audit.jsonl")
			w.contains(audit, `"rule":"Read(`+name+`)"`)
			w.equal(name+"'s audit file has another's row", strings.Contains(audit, "Read("+other+")"), false)
		}
		w.equal("this process's own state folder", len(w.list(w.tmp+"/state")), 0)
		after, err := os.Getwd()
		w.must(err)
		w.equal("the working directory", after, before)
	})
}

func TestLibraryEndsWithItsContext(t *testing.T) {
	each(t, func(w *world) {
		ctx, cancel := context.WithCancel(w.Context())
		defer cancel()
		view, err := denyfs.Mount(ctx, denyfs.Config{Project: w.src, Mountpoint: w.mnt, Audit: w.auditFile})
		w.must(err)
		ended := make(chan error)
		go func() {
			_, err := denyfs.Run(ctx, denyfs.Config{Dir: w.src, Audit: w.auditFile}, denyfs.Command{Args: []string{"sh", "-c", ": > started; sleep 600"}})
			ended <- err
		}()
		w.eventually("the command starts", func() bool { return len(w.list(w.src)) == 1 })
		cancel()
		w.equal("the run was cancelled", errors.Is(<-ended, context.Canceled), true)
		w.must(view.Wait())
		w.equal("mounted", isMounted(w.mnt), false)
		w.eventually("the audit file is closed", func() bool {
			return !strings.Contains(w.exec(w.tmp, "sh", "-c", "ls -l /proc/$PPID/fd/").stdout, w.auditFile)
		})
	})
}

func TestLibraryRefusesWhatItCannotApply(t *testing.T) {
	each(t, func(w *world) {
		for says, config := range map[string]denyfs.Config{
			"both its ends": {Mountpoint: w.mnt},
			"inside SRC":    {Dir: w.src, Project: ".", Mountpoint: "view"},
			"would cover":   {Dir: w.tmp, Project: "src", Mountpoint: "mnt", Audit: "mnt/audit"},
			"empty path":    {Project: w.src, Mountpoint: w.mnt, RuleFiles: []string{""}},
		} {
			_, err := denyfs.Mount(w.Context(), config)
			w.contains(w.messageOf(err), says)
		}
		touch := denyfs.Command{Args: []string{"touch", "ran"}}
		for says, config := range map[string]denyfs.Config{
			"only Mount":             {Dir: w.src, NoExec: true},
			"holds the home":         {Dir: w.home},
			exec.ErrNotFound.Error(): {Dir: w.src, Hook: "true", Env: []string{"HOME=" + w.home}},
		} {
			status, err := denyfs.Run(w.Context(), config, touch)
			w.contains(w.messageOf(err), says)
			w.equal("the status", status, 125)
		}
		_, err := denyfs.Run(w.Context(), denyfs.Config{Dir: w.src}, denyfs.Command{})
		w.contains(w.messageOf(err), "no command")
		w.equal("names in the source", len(w.list(w.src)), 0)
	})
}

func (w *world) messageOf(err error) string {
	w.Helper()
	if err == nil {
		w.Fatal("there was no error")
	}
	return err.Error()
}
