package gitfiles

import (
	"fmt"
	"strings"
	"testing"
)

// configOf writes the file for one key=value, spelled as on git's command line.
func configOf(setting string) []byte {
	key, value, _ := strings.Cut(setting, "=")
	section, rest, _ := strings.Cut(key, ".")
	if dot := strings.LastIndexByte(rest, '.'); dot >= 0 {
		section, rest = fmt.Sprintf("%s %q", section, rest[:dot]), rest[dot+1:]
	}
	return fmt.Appendf(nil, "[%s]\n\t%s = \"%s\"\n", section, rest, strings.ReplaceAll(value, `\`, `\\`))
}

func expectChanges(t *testing.T, want int, at Site, settings ...string) {
	t.Helper()
	for _, setting := range settings {
		if changes, err := ProgramChanges(nil, configOf(setting), at); err != nil || len(changes) != want {
			t.Errorf("%s: got %v, %v, want %d changes", setting, changes, err, want)
		}
	}
}

func TestEverydaySettingsAreNoChange(t *testing.T) {
	expectChanges(t, 0, Site{},
		"user.name=!me", "pull.rebase=true", "core.filemode=false", "core.bare=false", "commit.gpgsign=true",
		"remote.origin.url=https://example.com/r.git", "remote.origin.url=git@example.com:r.git",
		"remote.origin.url=ssh://[::1]/r", "remote.origin.url=../my repo", "remote.editor.fetch=+refs/heads/*:refs/remotes/o/*",
		"branch.fix/pager.remote=origin", "branch.main.remote=.", "branch.main.merge=refs/heads/main", "branch.main.mergeOptions=--no-ff --squash",
		"url.git@example.com:.insteadOf=https://example.com/", "url.https://example.com/.insteadOf=ex:",
		"core.fsmonitor=true", "core.fsmonitor=False", "core.fsmonitorHookVersion=2", "pager.log=off", "color.pager=true",
		"submodule.lib.update=rebase", "submodule.lib.url=../lib", "submodule.lib.active=true",
		"extensions.worktreeConfig=true", "core.sparseCheckout=true", "credential.helper=", "credential.username=me",
		"protocol.version=2", "protocol.ext.allow=never", "protocol.file.allow=always", "pull.twohead=ort",
		"sendemail.smtpServer=mail.example.com", "lfs.repositoryformatversion=0", "diff.go.xfuncname=^func",
		"hook.lint.enabled=false", "hook.jobs=2", "hook.lint.parallel=true", "submodule.a/lib.gitdir=.git/modules/a%2flib",
		"alias.st=status -sb", "alias.lg=-p log --oneline --stat --format='%h %s'", "alias.ri=rebase -i --autosquash", "alias.un=reset HEAD --",
	)
}

func TestSettingsThatRunAProgram(t *testing.T) {
	expectChanges(t, 1, Site{},
		"core.fsmonitor=./x", "core.fsmonitor=yeſ", "CORE.HooksPath=h", "core.hooksPath=", "core.pager=x", "core.editor=true", "core.sshCommand=x",
		"core.worktree=..", "include.path=x", "includeIf.gitdir:/a.b/.path=x", "hook.lint.command=x", "hook.lint.event=pre-commit",
		"hook.lint.enabled=true", "http.cookieFile=.git/hooks/pre-commit", "http.https://example.com.saveCookies=true",
		"submodule.s.gitdir=elsewhere", "submodule.s.gitdir=.git/modules/../../x", "submodule.s.gitdir=/modules/x",
		"pager.log=x", "filter.a.b.process=x", "diff.d.textconv=x", "merge.m.driver=x", "gpg.ssh.program=x", "tar.tar.gz.command=x",
		"credential.https://example.com.helper=x", "remote.o.uploadpack=x", "submodule.s.update=!x", "sendemail.work.smtpServer=/x",
		"remote.o.url=ext::sh -c x", "remote.o.pushurl=ext://x", "branch.b.remote=ext::x", "submodule.s.url=ext::x",
		"url.ext::x .insteadOf=https://", "url.ex.insteadOf=a", "protocol.ext.allow=always", "protocol.allow=user",
		"pull.twohead=mine", "branch.b.mergeOptions=-s mine", "rebase.instructionFormat=%s%nexec x", "addon.futureCommand=x",
		"alias.a=!x", "alias.a= !x", "alias.sub.command=!x", "alias.a=-c core.pager=x log", "alias.a=-p '-c' a.b=c log", "alias.a=--exec-path=. x",
		"alias.a=-C other status", "alias.a=rebase -ix true", `alias.a=rebase --e\xe=x`, "alias.a=grep -Ox y", "alias.a=fetch --upload-pack x .",
		"alias.a='log /x'", `alias.a=log\ /x`, "alias.a=log\u00a0/x", "alias.a=worktree add .git/hooks b",
		"alias.a=config core.pager x", "alias.a=bisect run x", "alias.a=submodule foreach x", "alias.a=other -x y", "alias.a=log --output=.git/hooks/x",
	)
}

func TestOnlyASubmodulesOwnWorkTreeIsNoChange(t *testing.T) {
	submodule := Site{GitDir: "/p/.git/modules/lib", Project: "/p"}
	expectChanges(t, 0, submodule, "core.worktree=../../../lib", "core.worktree=../../../third/lib")
	expectChanges(t, 0, Site{GitDir: "/p/.git/worktrees/w/modules/lib", Project: "/p"}, "core.worktree=../../../../../w/lib")
	expectChanges(t, 1, submodule, "core.worktree=/p/lib", "core.worktree=../../..", "core.worktree=../../../../q",
		"core.worktree=../../hooks", "core.worktree=../../../a/.git", "core.worktree=../../../link/../lib", "core.worktree=")
	expectChanges(t, 1, Site{GitDir: "/p/.git", Project: "/p"}, "core.worktree=../lib")
}

func TestChangesAreWhatIsNew(t *testing.T) {
	for _, c := range []struct{ before, after, want string }{
		{"[core]pager=a", "[user]name=me\n[CORE]\n\tpager = \"a\" # same", "[]"},
		{"[core]pager=a", "", "[]"},
		{"[core]pager=a", "[core]pager=b\neditor=c", "[core.pager=b core.editor=c]"},
		{"[core]pager=a\npager=b", "[core]pager=b\npager=a", "[core.pager=b core.pager=a]"},
		{"[core]fsmonitor=x\nfsmonitor=false", "[core]fsmonitor=x", "[core.fsmonitor=x]"},
		{`[diff "a"]command=x`, `[diff "A"]command=x`, "[diff.A.command=x]"},
		{"[core]pager=a\n[", "[core]pager=a", "[core.pager=a]"},
	} {
		if changes, err := ProgramChanges([]byte(c.before), []byte(c.after), Site{}); err != nil || fmt.Sprint(changes) != c.want {
			t.Errorf("%q to %q: got %v, %v, want %s", c.before, c.after, changes, err, c.want)
		}
	}
	if _, err := ProgramChanges(nil, []byte("[core]pager=x\n["), Site{}); err == nil {
		t.Error("an invalid config was judged")
	}
}

func TestKeyTableIsSpelledAsKeysAreParsed(t *testing.T) {
	for key := range programKeys {
		if key != strings.ToLower(key) || strings.Count(key, ".") != 1 {
			t.Errorf("%s can never match", key)
		}
	}
}

func FuzzProgramChanges(f *testing.F) {
	for _, config := range configSamples {
		f.Add([]byte(config))
	}
	f.Add([]byte("[alias]a=rebase -x y\n[url \"ext::\"]insteadOf=x\n[core]worktree=../x"))
	f.Fuzz(func(t *testing.T, config []byte) {
		changes, err := ProgramChanges(config, config, Site{})
		if len(changes) > 0 {
			t.Fatalf("%q differs from itself: %v", config, changes)
		}
		if err != nil {
			return
		}
		after := fmt.Appendf(nil, "%s\n\n[include]path=%d", config, len(config))
		if changes, err := ProgramChanges(config, after, Site{}); err == nil && len(changes) == 0 {
			t.Fatalf("%q hides the include after it", config)
		}
	})
}
