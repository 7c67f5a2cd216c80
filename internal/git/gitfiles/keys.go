package gitfiles

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// programKeys lists the keys that make git run a program or look elsewhere for
// config, hooks or a work tree, after git-config(1) and the manuals of the
// commands. A key is given as section.name and holds under every subsection.
var programKeys = map[string]func(candidate) bool{
	// Other config, hooks and work trees.
	"include.path":     always, // config that nothing guards
	"includeif.path":   always, // the same, on a condition
	"core.hookspath":   always, // hooks that nothing guards
	"init.templatedir": always, // hooks and config for new repositories
	"hook.*":           always, // a hook's command, and when it runs
	"hook.enabled":     func(c candidate) bool { return !isFalse(c.value) || c.value == "" },
	"hook.jobs":        never,
	"hook.parallel":    never,
	"gitflow.hooks":    always,          // git-flow's own hooks
	"submodule.gitdir": foreignGitDir,   // a git folder that nothing guards
	"core.worktree":    foreignWorkTree, // a checkout would overwrite that folder

	// A fetch would write what the server sends to any file, such as a hook.
	"http.cookiefile":  notEmpty,
	"http.savecookies": always,

	// Run by everyday commands.
	"alias.*":                   aliasRunsProgram,
	"core.fsmonitor":            notBoolean, // a boolean picks git's own monitor
	"pager.*":                   notBoolean, // a boolean turns paging on or off
	"core.pager":                always,
	"core.editor":               always,
	"sequence.editor":           always, // edits a rebase's to-do list
	"rebase.instructionformat":  always, // can add exec lines to that list
	"interactive.difffilter":    always, // run by add --patch
	"core.alternaterefscommand": always,
	"gc.recentobjectshook":      always,
	"trailer.cmd":               always, // makes a commit trailer's value
	"trailer.command":           always,
	"gpg.program":               always, // signs and verifies
	"gpg.defaultkeycommand":     always,

	// Drivers, which the work tree's attributes attach to any file.
	"filter.clean":   always,
	"filter.smudge":  always,
	"filter.process": always,
	"diff.external":  always,
	"diff.command":   always,
	"diff.textconv":  always,
	"merge.driver":   always,
	"tar.command":    always, // compresses for git archive

	// Merge strategies: one that git lacks is the program git-merge-NAME.
	"pull.twohead":        foreignStrategy,
	"pull.octopus":        foreignStrategy,
	"branch.mergeoptions": func(c candidate) bool { return commandRunsProgram("merge", words(c.value)) },

	// Run to reach a remote.
	"core.sshcommand":            always,
	"core.gitproxy":              always,
	"core.askpass":               always,
	"credential.helper":          notEmpty, // an empty one clears the list
	"remote.uploadpack":          always,   // run here, for a local remote
	"remote.receivepack":         always,
	"remote.vcs":                 always, // the program git-remote-NAME
	"uploadpack.packobjectshook": always,
	"submodule.update":           shellCommand,
	"protocol.allow":             allowsHelper, // ext:: runs its URL as a command

	// Wherever a URL may stand, it can name a remote helper.
	"remote.url":              helperURL,
	"remote.pushurl":          helperURL,
	"remote.pushdefault":      helperURL,
	"remotes.*":               helperURL,
	"branch.remote":           helperURL,
	"branch.pushremote":       helperURL,
	"extensions.partialclone": helperURL,
	"submodule.url":           helperURL,
	"url.insteadof":           rewritesToHelper,
	"url.pushinsteadof":       rewritesToHelper,

	// Tools and viewers: which one, its command line, and where it is.
	"diff.tool":           always,
	"diff.guitool":        always,
	"difftool.cmd":        always,
	"difftool.path":       always,
	"merge.tool":          always,
	"merge.guitool":       always,
	"mergetool.cmd":       always,
	"mergetool.path":      always,
	"mergetool.layout":    always, // becomes part of vim's command line
	"guitool.cmd":         always,
	"web.browser":         always,
	"help.browser":        always,
	"browser.cmd":         always,
	"browser.path":        always,
	"man.viewer":          always,
	"man.cmd":             always,
	"man.path":            always,
	"instaweb.browser":    always,
	"instaweb.httpd":      always,
	"instaweb.modulepath": always, // modules that the web server loads
	"instaweb.gitwebdir":  always, // the script that it serves

	// Mail.
	"imap.tunnel":                always,
	"sendemail.sendmailcmd":      always,
	"sendemail.tocmd":            always,
	"sendemail.cccmd":            always,
	"sendemail.headercmd":        always,
	"sendemail.smtpserver":       isPath, // a path is a program like sendmail
	"sendemail.smtpserveroption": always, // that program's arguments

	// git-svn, and Git LFS's transfer agents and extensions.
	"svn.authorsprog":             always,
	"lfs.path":                    always,
	"lfs.args":                    always,
	"lfs.clean":                   always,
	"lfs.smudge":                  always,
	"lfs.standalonetransferagent": always,
}

// programSuffixes catch the keys of later gits and of add-ons, by how such keys are named.
var programSuffixes = []string{"cmd", "command", "program", "helper", "hook", "editor", "pager"}

// candidate is a setting whose key is in programKeys.
type candidate struct {
	subsection, value string
	site              Site
}

func always(candidate) bool         { return true }
func never(candidate) bool          { return false }
func notEmpty(c candidate) bool     { return c.value != "" }
func isPath(c candidate) bool       { return strings.Contains(c.value, "/") }
func shellCommand(c candidate) bool { return strings.HasPrefix(c.value, "!") }

var booleans = []string{"", "true", "yes", "on", "1", "false", "no", "off", "0"}

// isFalse is git's reading of a value that is there. A key with none is true.
func isFalse(value string) bool {
	return slices.Contains([]string{"false", "no", "off", "0", ""}, strings.ToLower(value))
}

func notBoolean(c candidate) bool {
	// Equal lengths keep out the non-ASCII letters that fold to ASCII ones.
	return !slices.ContainsFunc(booleans, func(word string) bool {
		return len(word) == len(c.value) && strings.EqualFold(word, c.value)
	})
}

var ownStrategies = []string{"ort", "recursive", "resolve", "octopus", "ours", "subtree"}

func foreignStrategy(c candidate) bool { return !slices.Contains(ownStrategies, c.value) }

var (
	ownTransports = []string{"file", "git", "ssh", "git+ssh", "ssh+git", "http", "https", "ftp", "ftps"}
	transport     = regexp.MustCompile(`^([A-Za-z0-9+.-]*)(::|://)`)
	// A rewritten URL is the base and then the rest of the original, which may complete a transport.
	partOfTransport = regexp.MustCompile(`^[A-Za-z0-9+.-]*(:/?)?$`)
)

func namesHelper(url string) bool {
	m := transport.FindStringSubmatch(url)
	return m != nil && (m[2] == "::" || !slices.Contains(ownTransports, m[1]))
}

func helperURL(c candidate) bool { return slices.ContainsFunc(strings.Fields(c.value), namesHelper) }

func rewritesToHelper(c candidate) bool {
	return namesHelper(c.subsection) || partOfTransport.MatchString(c.subsection)
}

func allowsHelper(c candidate) bool {
	return c.value != "never" && !slices.Contains(ownTransports, c.subsection)
}

var submoduleGitDir = regexp.MustCompile(`/\.git/(worktrees/[^/]+/)?modules/.`)

// foreignGitDir passes only what git writes for a submodule: a plain path into the modules folder.
func foreignGitDir(c candidate) bool {
	inside := strings.HasPrefix(c.value, ".git/modules/") || InDotGit(c.site.GitDir) && strings.HasPrefix(c.value, c.site.GitDir+"/modules/")
	return !inside || path.Clean(c.value) != c.value
}

// foreignWorkTree passes only what git writes for a submodule: a plain
// relative path from its git folder to a folder of the project.
func foreignWorkTree(c candidate) bool {
	if !submoduleGitDir.MatchString(c.site.GitDir) || path.IsAbs(c.value) || path.Clean(c.value) != c.value {
		return true
	}
	below, inside := strings.CutPrefix(path.Join(c.site.GitDir, c.value), c.site.Project+"/")
	return !inside || c.site.Project == "" || slices.Contains(strings.Split(strings.ToLower(below), "/"), ".git")
}
