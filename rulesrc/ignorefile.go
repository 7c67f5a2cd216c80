package rulesrc

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/internal/unseen"
	"github.com/denyfs/denyfs/tables"
)

// ruleFileLine is a line that belongs in a rule file. As a pattern it would match nothing.
var ruleFileLine = regexp.MustCompile(`^\s*(\{\s*("|$)|(Read|Edit|Write)\(.*\)\s*$)`)

// ignoreFile says how one file in gitignore syntax is read.
type ignoreFile struct {
	// folder, if set, anchors the lines that deny as well as the project root does.
	folder string
}

// ignoreFileAt takes a file that lies in a folder above or below the root as git would too: as being about that folder.
func ignoreFileAt(path string, root project) ignoreFile {
	folder, err := filepath.EvalSymlinks(filepath.Dir(path))
	if err != nil || host.Holds(folder, root.canonical) == host.Holds(root.canonical, folder) {
		return ignoreFile{}
	}
	return ignoreFile{folder}
}

func (f ignoreFile) parse(name string, data []byte) (content, error) {
	t, err := decode(name, data)
	if err != nil {
		return content{}, err
	}
	var c content
	scope, number := scopeOf(name, data), 0
	for line := range strings.Lines(string(t.bytes)) {
		number++
		if strings.TrimSpace(line) == "" {
			continue
		}
		from := tables.Origin{Source: fmt.Sprintf("%s:%d", name, number), File: scope}
		if err := f.addLine(&c, line, from); err != nil {
			return content{}, fmt.Errorf("%s: %w", from.Source, err)
		}
	}
	return c, nil
}

func (f ignoreFile) addLine(c *content, line string, from tables.Origin) error {
	row, ok, err := tables.ParseIgnoreLine(line, from)
	switch {
	case !ok:
		return err
	case undecoded(line):
		return fmt.Errorf("line %.80q: %w", row.Rule, errNotUnicode)
	case ruleFileLine.MatchString(unseen.Strip(line)):
		return errors.New("an ignore file holds bare patterns, one a line: give a JSON rule file to --rules")
	}
	c.add(row, from)
	if row.Guards() {
		f.addOtherReadings(c, row.Rule, from)
	}
	if len(c.entries) > tables.MaxRows {
		return errTooManyRows
	}
	return nil
}

// addOtherReadings also denies what a line may have been meant to. To git, an indent, an invisible character and a
// comment after the pattern are part of the name, and the line then guards nothing.
func (f ignoreFile) addOtherReadings(c *content, line string, from tables.Origin) {
	add := func(line, folder string) {
		from := from
		from.Relative = folder
		if row, ok, _ := tables.ParseIgnoreLine(line, from); ok && row.Guards() {
			c.add(row, from)
		}
	}
	written := withoutComment(line)
	for _, meant := range slices.Compact([]string{written, unseen.Trim(written), withoutComment(unseen.Strip(line))}) {
		if meant != line {
			add(meant, from.Relative)
		}
		if f.folder != "" && strings.Contains(strings.TrimSuffix(meant, "/"), "/") && !strings.HasPrefix(meant, "**/") {
			add(meant, f.folder)
		}
	}
}

func withoutComment(line string) string {
	pattern, _, _ := strings.Cut(strings.ReplaceAll(line, "\t#", " #"), " #")
	return strings.TrimSpace(pattern)
}
