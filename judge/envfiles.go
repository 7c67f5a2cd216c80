package judge

import (
	"crypto/sha256"
	"path"
	"slices"
	"strings"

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
