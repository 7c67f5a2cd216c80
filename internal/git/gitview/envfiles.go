package gitview

import (
	"crypto/sha256"
	"path"
	"slices"
	"strings"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// LeadsToEnv reports whether a link names .env, or its own name, beside it or in a folder above, as monorepos share one.
// Such a link is no secret. Any other could lead what a person later saves there into a file that can be read.
// Its folder can be moved up or down, so the name must also be denied at the project root and above it.
func (v *View) LeadsToEnv(link, text string) bool {
	climb, name := path.Split(strings.TrimPrefix(text, "./"))
	if strings.ReplaceAll(climb, "../", "") != "" || name != ".env" && name != path.Base(link) {
		return false
	}
	project := v.places.Project
	return !slices.ContainsFunc([]string{path.Join(link, "..", text), host.Join(project, name), path.Join(project, "..", name)}, func(target string) bool {
		p := v.places.ByName(target)
		return p.Scope.Shown && p.Match(tables.Read, false).Deny == nil
	})
}

// Author notes what the view has put at the name of an env file.
func (v *View) Author(path string, text []byte) { v.authored.Put(path, sha256.Sum256(text)) }

// Reauthor notes a write to a file, if it is one of those.
func (v *View) Reauthor(path string, text []byte) {
	if _, made := v.authored.Get(path); made {
		v.Author(path, text)
	}
}

// Authored reports whether an env file holds just what the view put there.
func (v *View) Authored(s *tables.Subject) bool {
	sum, known := v.authored.Get(s.Path)
	if !known || s.Stat == nil {
		return false
	}
	text, err := v.bytesOf(s, tables.MaxScreened)
	return err == nil && sha256.Sum256(text) == sum
}

// JustAuthored is Authored for a file that git may not have put in its index yet.
func (v *View) JustAuthored(s *tables.Subject) bool {
	return v.config.Now().Sub(s.Stat.Ctime) < unsettledFor && v.Authored(s)
}
