package judge

import (
	"crypto/sha256"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/tables"
)

// leadsToEnv reports whether a link names .env, or its own name, beside it or in a folder above, as monorepos share one.
// Such a link is no secret. Any other could lead what a person later saves there into a file that can be read.
// Its folder can be moved up or down, so the name must also be denied at the project root and above it.
func (t *trial) leadsToEnv(link, text string) bool {
	climb, name := path.Split(strings.TrimPrefix(text, "./"))
	if strings.ReplaceAll(climb, "../", "") != "" || name != ".env" && name != path.Base(link) {
		return false
	}
	project := t.judge.options.Project
	return !slices.ContainsFunc([]string{path.Join(link, "..", text), join(project, name), path.Join(project, "..", name)}, func(target string) bool {
		p := t.epoch.byName(target)
		return p.scope.Shown && p.match(tables.Read, false).Deny == nil
	})
}

// isTemplateCopy reports whether a name is one that a tool gives to the backup of a template, or to its next version,
// such as .env.example~ or .env.example.tmp. vim's swap files are left out, as they outgrow what can be screened,
// and so is .env.dist.local, since a handle that is kept open would show what a person later saves there.
func isTemplateCopy(file string) bool {
	name := path.Base(file)
	return doublestar.MatchUnvalidated(".env*.{example,sample,template,dist}{~,.*}", name) && !doublestar.MatchUnvalidated("*.{sw?,local}", name)
}

// editsTemplate lets a template's copy be used freely, for as long as it holds just what the view put there.
// It could as well be the host's .env.sample.prod, so the name alone lifts nothing.
func (t *trial) editsTemplate(at *subject) bool {
	if !isTemplateCopy(at.path) || at.Stat != nil && (!at.Stat.IsRegular() || !t.authored(at.Subject)) {
		return false
	}
	switch t.op.Op {
	case tables.OpCreate, tables.OpSetattr, tables.OpSetxattr:
		return true
	case tables.OpOpen:
		if t.screen = true; t.op.Flags&unix.O_TRUNC != 0 && !t.dry {
			t.author(at.path, nil)
		}
		return true
	case tables.OpRename:
		return !t.receives(at) || t.authorAs(at.path, t.incoming(at))
	default:
		return false
	}
}

// authorAs notes the content of a file that is renamed to an env file's name, if it can.
func (t *trial) authorAs(path string, from *tables.Subject) bool {
	text, err := settledContent(from, tables.MaxScreened)
	if err == nil {
		t.author(path, text)
	}
	return err == nil
}

// author notes what the view has put at the name of an env file.
func (t *trial) author(path string, text []byte) { t.judge.authored.put(path, sha256.Sum256(text)) }

// authored reports whether an env file holds just what the view put there.
func (t *trial) authored(s *tables.Subject) bool {
	sum, known := t.judge.authored.get(s.Path)
	if !known || s.Stat == nil {
		return false
	}
	text, err := bytesOf(s, tables.MaxScreened)
	return err == nil && sha256.Sum256(text) == sum
}
