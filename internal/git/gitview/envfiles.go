package gitview

import (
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
