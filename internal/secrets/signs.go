// Package secrets finds what looks secret in a project, and suggests rows for it.
package secrets

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/denyfs/denyfs/internal/secretname"
	"github.com/denyfs/denyfs/tables"
)

// A folder that has such a file in it is code about secrets, and hiding it would break the build.
var sourceSuffixes = strings.Fields(".c .cc .cpp .cs .go .java .js .jsx .kt .php .py .rb .rs .swift .tf .ts .tsx")

// signOfSecret returns why the entry at file looks secret, or nil.
func signOfSecret(file string, entry fs.DirEntry) *secretname.Sign {
	sign := secretname.File(entry.Name(), entry.IsDir())
	if sign == nil && entry.Type().IsRegular() {
		return signInContent(file)
	}
	if entry.IsDir() && holdsSource(file) || entry.Type().IsRegular() && isPublicPEM(file) {
		return nil
	}
	return sign
}

func holdsSource(folder string) bool {
	entries, _ := os.ReadDir(folder)
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		return slices.Contains(sourceSuffixes, path.Ext(entry.Name()))
	})
}

// Suggestion is a row for init to write.
type Suggestion struct{ Rule, Reason string }

// Suggest returns deny rows for the suspects, and mask rows for the hidden env files that an app may need.
func (s *Survey) Suggest() (deny, mask []Suggestion) { return rowsFor(s.Suspects), rowsFor(s.envFiles) }

// rowsFor names each finding by its path, except that a sign with very many gets one row for them all.
func rowsFor(findings []Finding) []Suggestion {
	const mostOfASign = 100
	counts := map[*secretname.Sign]int{}
	for _, f := range findings {
		counts[f.sign]++
	}
	var rows []Suggestion
	for _, f := range findings {
		pattern := "/" + tables.QuoteGlob(f.Path)
		if counts[f.sign] > mostOfASign || len(pattern) > tables.MaxPatternBytes {
			pattern = f.sign.Glob
		}
		if row := (Suggestion{"Read(" + pattern + ")", f.sign.Reason}); !slices.Contains(rows, row) {
			rows = append(rows, row)
		}
	}
	return rows
}
