package homeview

import (
	"strings"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// RuleFor spells the rule for one absolute path, from ~ if one of homes holds it. With tree set it ends in /**.
func RuleFor(face tables.Face, path string, tree bool, homes ...string) string {
	anchor := "/"
	for _, home := range homes {
		if home != "/" && host.Holds(home, path) {
			anchor, path = "~", path[len(home):]
			break
		}
	}
	pattern := anchor + tables.QuoteGlob(strings.TrimSuffix(path, "/"))
	if tree {
		pattern += "/**"
	}
	return tables.Spell(face, pattern)
}
