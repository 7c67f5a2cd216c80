// Package secrets finds what looks secret in a project, and suggests rows for it.
package secrets

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/denyfs/denyfs/internal/secretname"
	"github.com/denyfs/denyfs/tables"
)

// A folder that has such a file in it is code about secrets, and hiding it would break the build.
var sourceSuffixes = strings.Fields(".c .cc .cpp .cs .go .java .js .jsx .kt .php .py .rb .rs .swift .tf .ts .tsx")

// signOfSecret returns why the entry at file looks secret, or nil.
func signOfSecret(file string, entry fs.DirEntry) *secretname.Sign {
	sign := secretname.File(entry.Name(), entry.IsDir())
	if sign == nil || entry.IsDir() && holdsSource(file) || entry.Type().IsRegular() && isPublicPEM(file) {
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

// isPublicPEM reports whether a file is known to hold only certificates or public keys, which TLS needs to read.
func isPublicPEM(name string) bool {
	const largestBundle = 1 << 20
	if suffix := strings.ToLower(path.Ext(name)); suffix != ".pem" && suffix != ".key" {
		return false
	}
	file, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, largestBundle))
	count := func(mark string) int { return bytes.Count(text, []byte(mark)) }
	public := count("-----BEGIN CERTIFICATE") + count("-----BEGIN PUBLIC KEY")
	return err == nil && len(text) < largestBundle && public > 0 && public == count("-----BEGIN ")
}

// Suggestion is a deny row for init to write.
type Suggestion struct{ Rule, Reason string }

// Suggest names each suspect by its path, except that a sign with very many gets one row for them all.
func (s *Survey) Suggest() []Suggestion {
	const mostOfASign = 100
	counts := map[*secretname.Sign]int{}
	for _, f := range s.Suspects {
		counts[f.sign]++
	}
	var rows []Suggestion
	for _, f := range s.Suspects {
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
