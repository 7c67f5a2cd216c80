package tables

import (
	"slices"
	"strings"

	"github.com/denyfs/denyfs/internal/git/gitnames"
)

// GitPlace is a path from which a repository's git takes hooks or configuration, though no built-in row names it.
type GitPlace struct {
	// Part is GitHooks for a folder of hooks, GitHook for one hook, GitConfig for an included file,
	// and GitFile for the git folder that a .git file names.
	Part GitPart
	Path string
}

// Rows returns the rows of the git and tokens groups that guard the place, whose path is absolute and clean.
func (p GitPlace) Rows() []Row {
	var rows []Row
	at := "/" + QuoteGlob(p.Path)
	add := func(b builtin, pattern string) {
		row := gitGroup.row(b, pattern)
		if b.format != NoFormat {
			row = tokensGroup.row(b, pattern)
		}
		row.file = p.Path
		rows = append(rows, row)
	}
	switch p.Part {
	case GitHooks:
		const reason = "core.hooksPath has git run hooks from there, outside any sandbox"
		add(builtin{reason: reason, covers: coverPath, git: GitHooks}, at)
		add(builtin{reason: reason, covers: coverFile, git: GitHook}, at+"/"+gitnames.Hooks)
		add(builtin{reason: "no hook has a dot in its name", covers: coverFile}, "!"+at+"/*.*")
	case GitHook:
		add(builtin{reason: "git runs it as a hook, outside any sandbox", covers: coverFile, git: GitHook}, at)
	case GitConfig:
		add(builtin{reason: "git's configuration includes it, and can name programs to run", covers: coverFile, git: GitConfig}, at)
		add(gitConfigs, at)
	default:
		for _, b := range append(slices.Clip(gitGroup.rows), gitConfigs) {
			for pattern := range strings.FieldsSeq(b.patterns) {
				if sign, rest, ok := strings.Cut(pattern, "**/.git/"); ok {
					add(b, sign+at+"/"+rest)
				}
			}
		}
	}
	return rows
}
