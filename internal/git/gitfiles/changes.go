package gitfiles

import (
	"fmt"
	"slices"
	"strings"
)

// Change is a new setting that would make git run a program, or take its
// config, hooks or work tree from elsewhere.
type Change struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// String spells the change as git config --list would. It is not escaped.
func (c Change) String() string { return c.Key + "=" + c.Value }

// Site says where a config file is, which tells a submodule's own
// core.worktree from any other. Under the zero Site, every one is a Change.
type Site struct {
	// GitDir is the folder that holds the config file. Both paths are absolute and clean.
	GitDir string
	// Project is the project root.
	Project string
}

// ProgramChanges lists, in order, the settings of newConfig that need a
// person's approval before it replaces oldConfig, which is nil if there is none.
//
// A key's values are compared as a list, because dropping or moving one can
// bring another into force. Removing a key altogether is no Change.
//
// An error means that newConfig could not be judged. An oldConfig that cannot
// be read vouches for nothing, and counts as empty.
func ProgramChanges(oldConfig, newConfig []byte, at Site) ([]Change, error) {
	after, err := ParseConfig(newConfig)
	if err != nil {
		return nil, fmt.Errorf("the new git config cannot be read: %w", err)
	}
	before, _ := ParseConfig(oldConfig)
	old, changed := byKey(before), map[string]bool{}
	for key, settings := range byKey(after) {
		changed[key] = !slices.Equal(settings, old[key])
	}
	var changes []Change
	for _, s := range after {
		if changed[s.Key] && runsProgram(s, at) {
			changes = append(changes, Change{Key: s.Key, Value: s.Value})
		}
	}
	return changes, nil
}

func byKey(settings []Setting) map[string][]Setting {
	grouped := map[string][]Setting{}
	for _, s := range settings {
		grouped[s.Key] = append(grouped[s.Key], s)
	}
	return grouped
}

func runsProgram(s Setting, at Site) bool {
	section, rest, _ := strings.Cut(s.Key, ".")
	dot := strings.LastIndexByte(rest, '.')
	name := rest[dot+1:]
	c := candidate{value: s.Value, subsection: rest[:max(dot, 0)], site: at}
	for _, key := range []string{section + "." + name, section + ".*"} {
		if when, listed := programKeys[key]; listed {
			return when(c)
		}
	}
	return notBoolean(c) && slices.ContainsFunc(programSuffixes, func(suffix string) bool {
		return strings.HasSuffix(name, suffix)
	})
}
