package tables

import (
	"slices"
	"strings"
)

var (
	// copySuffixes are what editors, patch and people put after a file's name to keep its last version, or its next.
	copySuffixes = strings.Fields("bak bk bkp backup orig original rej old save saved tmp temp copy")
	// copyMarks are what a file manager puts before the extension, and what git mergetool does with its process id.
	copyMarks = []string{" - Copy", " copy", "_BACKUP", "_BASE", "_LOCAL", "_REMOTE"}
)

const digits = "0123456789"

// originalsOf returns the names of the files that one of this name would be an editor's copy of.
func originalsOf(name string) []string {
	if name == "" {
		return nil
	}
	stem, extension := name, ""
	if dot := strings.LastIndexByte(name, '.'); dot > 0 {
		stem, extension = name[:dot], name[dot+1:]
	}
	last := name[len(name)-1]
	switch {
	case extension == "un~", extension == "kate-swp", len(extension) == 3 && strings.HasPrefix(extension, "sw") && 'j' <= last && last <= 'p':
		// Vim puts a dot in front only where there is none.
		return []string{stem, strings.TrimPrefix(stem, ".")}
	case last == '~' && strings.HasPrefix(extension, "~"), slices.Contains(copySuffixes, extension):
		return []string{stem}
	case last == '~':
		return []string{name[:len(name)-1]}
	case last == '#' && name[0] == '#':
		return []string{strings.Trim(name, "#")}
	case last == '_' && strings.Contains(name, "___jb_"): // JetBrains
		return []string{name[:strings.LastIndex(name, "___jb_")]}
	}
	if original := beforeNumberedSuffix(name); original != "" {
		return []string{original}
	}
	if original := beforeCopyMark(name); original != "" {
		return []string{original}
	}
	if original := beforeCopyMark(stem); original != "" && extension != "" {
		return []string{original + "." + extension}
	}
	return nil
}

// beforeNumberedSuffix returns NAME for the like of NAME.save.1, NAME.bak2 and NAME.bak-2025-01-31.
func beforeNumberedSuffix(name string) string {
	if last := name[len(name)-1]; last < '0' || last > '9' {
		return ""
	}
	rest := strings.TrimRight(name, digits+"._-")
	if dot := strings.LastIndexByte(rest, '.'); dot > 0 && slices.Contains(copySuffixes, rest[dot+1:]) {
		return rest[:dot]
	}
	return ""
}

// beforeCopyMark returns NAME for what a file manager or a merge tool makes: NAME copy 2, NAME - Copy, NAME (1), NAME_LOCAL_123.
func beforeCopyMark(stem string) string {
	if stem == "" || !strings.ContainsRune(digits+"y)", rune(stem[len(stem)-1])) {
		return ""
	}
	if at := strings.LastIndex(stem, " ("); at > 0 && slices.Contains([]string{")", "copy)", "Copy)"}, strings.Trim(stem[at+2:], digits)) {
		return strings.TrimSuffix(stem[:at], " - Copy")
	}
	rest := strings.TrimRightFunc(stem, func(c rune) bool { return '0' <= c && c <= '9' || c == ' ' || c == '_' })
	for _, mark := range copyMarks {
		if original, found := strings.CutSuffix(rest, mark); found {
			return original
		}
	}
	return ""
}

// copyHits returns the hits by which an entry of this folder is a copy of a file that cannot be read.
// That file need not be there: its copy may have outlived it.
func (c *Cursor) copyHits(name string, depth int) (hits []hit) {
	for _, original := range originalsOf(name) {
		if isFiller(original) || original == ".." {
			continue
		}
		at := c.step(original)
		for _, h := range at.hits {
			denies := h.role == guarding && h.face == Read && h.effect.Denies() && !h.above && !h.asFolder
			if denies && h.holds(false) && !at.negated(h, false) && (h.group == "" || !at.lifts(h)) {
				hits = append(hits, hit{entry: h.entry, copied: true})
			}
		}
		if depth > 1 {
			hits = append(hits, c.copyHits(original, depth-1)...)
		}
	}
	return hits
}

// addCopyHits leaves a row that names the copy itself as it is, unless that would show a mask.
func (c *Cursor) addCopyHits(copies []hit) {
	hits := slices.Clone(c.hits)
	for _, copied := range copies {
		switch at := slices.IndexFunc(hits, func(h hit) bool { return h.entry == copied.entry && h.holds(false) }); {
		case at < 0:
			hits = append(hits, copied)
		case copied.masks() && !hits[at].above:
			hits[at] = copied
		}
	}
	slices.SortStableFunc(hits, compareHits)
	c.hits = hits
}
