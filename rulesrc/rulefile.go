package rulesrc

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/tailscale/hujson"

	"github.com/denyfs/denyfs/tables"
)

// sample is the least that a rule file needs, for error messages.
const sample = `{"permissions": {"deny": ["Read(PATTERN)"]}}`

// effects are the keys that hold lists of rules.
var effects = map[string]tables.Effect{"deny": tables.Deny, "ask": tables.Ask, "allow": tables.Allow, "mask": tables.Mask}

// agentKeys are what Claude Code has in "permissions" besides its lists. They say nothing of paths to guard.
var agentKeys = []string{
	"additionalDirectories", "blockReadsOutsideWorkingDirectories", "defaultMode",
	"disableAutoMode", "disableBypassPermissionsMode", "skipDangerousModePermissionPrompt",
}

// ruleFile says how one source in the JSON format is read.
type ruleFile struct {
	project project
	// slash and relative anchor "/p" and "a/b". Empty means the project root.
	slash, relative string
	// withheld gives, for each effect that the source may not have, the reason.
	withheld map[tables.Effect]string
	// claude marks a file of Claude Code's, whose next version may bring keys and tools that denyfs does not know.
	claude bool
	// inProject marks a file that was found in the project, or above it.
	inProject bool
	// kind is what the rows under "permissions" are.
	kind tables.Kind
	// userLevel marks Claude Code's settings for all projects, and home is the user's, if known.
	userLevel bool
	home      string
	// savesRun marks a file whose "run" objects count.
	savesRun bool
	// unlessAt has the folders of the user's own files. One of those is no project's, by whatever path it was found.
	unlessAt []string
	// versioned marks a file that denyfs keeps for itself.
	versioned bool
}

// parser gathers the content of one text of a rule file.
type parser struct {
	ruleFile
	*text
	content
	scope string
	rows  int
}

// block is one object of lists: "permissions", or a member of "projects".
type block struct {
	slash, relative string
	// leftOut, if set, is why none of its rules is in force.
	leftOut string
	// noAllows, if set, is why only its deny and ask rules are: it may be another project's, or is for the checkout around this worktree.
	noAllows string
	// project is its key under "projects", or "".
	project string
}

func (f ruleFile) parse(name string, data []byte) (content, error) {
	for _, folder := range f.unlessAt {
		if own, _ := leadTogether(folder, filepath.Dir(name)); own {
			return content{}, nil
		}
	}
	t, err := decode(name, data)
	if err != nil {
		return content{}, err
	}
	top, err := t.syntax()
	if top == nil || err != nil {
		return content{}, err
	}
	p := parser{ruleFile: f, text: t, scope: scopeOf(name, data)}
	if err := p.readTop(top); err != nil {
		return content{}, err
	}
	return p.content, nil
}

func (p *parser) readTop(top *hujson.Value) error {
	if p.versioned {
		if err := p.checkVersion(top); err != nil {
			return err
		}
	}
	hasRules := memberOf(top, "permissions") != nil || memberOf(top, "projects") != nil || memberOf(top, "run") != nil
	return p.eachMember(top, "the file", func(key string, member *hujson.ObjectMember) error {
		_, isList := effects[strings.ToLower(key)]
		switch {
		case key == "permissions":
			return p.readBlock(&member.Value, `"permissions"`, block{slash: p.slash, relative: p.relative})
		case key == "projects":
			return p.eachMember(&member.Value, `"projects"`, p.readProject)
		case key == "run" && !p.claude:
			return p.readRun(member, block{})
		case strings.EqualFold(key, "run") && !p.claude:
			return p.errorf(&member.Name, `%q saves nothing: write "run"`, key)
		case key == "sandbox" && (memberOf(&member.Value, "filesystem") != nil || memberOf(&member.Value, "credentials") != nil):
			return p.readSandbox(&member.Value)
		case key == "deny", isList && !p.claude:
			return p.errorf(&member.Name, `%q stands at the top level, where it does nothing: write %s`, key, sample)
		case p.claude, key == "$schema", key == "version" && p.versioned:
			return nil
		case !hasRules, holdsGuards(&member.Value):
			return p.errorf(&member.Name, `%.80q is neither "permissions" nor "projects", so it guards nothing: write %s`, key, sample)
		}
		return nil
	})
}

// holdsGuards reports whether a list of deny, ask or mask rules lies anywhere in value.
func holdsGuards(value *hujson.Value) bool {
	for inner := range value.All() {
		if memberOf(inner, "deny") != nil || memberOf(inner, "ask") != nil || memberOf(inner, "mask") != nil {
			return true
		}
	}
	return false
}

func (p *parser) eachMember(value *hujson.Value, what string, read func(string, *hujson.ObjectMember) error) error {
	if value.Value.Kind() != '{' {
		return p.errorf(value, "%s is not an object: put its keys in { }, as in %s", what, sample)
	}
	for key, member := range members(value) {
		if err := read(key, member); err != nil {
			return err
		}
	}
	return nil
}

func (p *parser) readProject(key string, member *hujson.ObjectMember) error {
	in := block{project: key}
	switch {
	case undecoded(key):
		return p.errorf(&member.Name, "key %.80q: %w", key, errNotUnicode)
	case !filepath.IsAbs(key):
		in.leftOut = relativeKey
	default:
		switch ours, err := leadTogether(key, p.project.given, p.project.canonical); {
		case ours:
		case err != nil:
			in.noAllows = doubtedKey
		case p.project.liesInWorktreeOf(key):
			in.noAllows = outerProject
		default:
			in.leftOut = otherProject
		}
	}
	return p.readBlock(&member.Value, `a member of "projects"`, in)
}

// leadTogether reports whether an absolute path leads to a folder, given in any spellings. An error means that it may.
func leadTogether(path string, spellings ...string) (bool, error) {
	if slices.Contains(spellings, filepath.Clean(path)) {
		return true, nil
	}
	there, err := os.Stat(path)
	for _, noWay := range []syscall.Errno{syscall.ENOENT, syscall.ENOTDIR, syscall.EACCES, syscall.ELOOP, syscall.ENAMETOOLONG, syscall.EINVAL} {
		if errors.Is(err, noWay) {
			return false, nil
		}
	}
	folder, folderErr := os.Stat(spellings[len(spellings)-1])
	return err == nil && folderErr == nil && os.SameFile(there, folder), err
}

func (p *parser) readBlock(value *hujson.Value, what string, in block) error {
	return p.eachMember(value, what, func(key string, member *hujson.ObjectMember) error {
		effect, isList := effects[key]
		switch {
		case isList:
			return p.readList(&member.Value, effect, in)
		case key == "run" && in.project != "":
			return p.readRun(member, in)
		case slices.Contains(agentKeys, key):
		case !p.claude:
			return p.errorf(&member.Name, `%s has the unknown key %.80q: use "deny", "mask", "ask" or "allow"`, what, key)
		default:
			p.leaveOut(tables.Deny, key, p.source(member.Name.StartOffset), "denyfs does not know this key")
		}
		return nil
	})
}
