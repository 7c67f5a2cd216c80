package agents

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// Profiles are the agents that denyfs knows.
var Profiles = []*Profile{claude, codex, gemini, opencode, aider, copilot, qwen, pi}

// launchers run the program or package that their first operand names.
var launchers = []string{"env", "npx", "pnpx", "bunx", "uvx"}

// Find returns the profile with a name or, if that is empty, the one that a command line starts, which may be none.
func Find(name string, args []string) (*Profile, error) {
	var names []string
	for _, p := range Profiles {
		if name == p.Name || name == "" && p.Position(args) >= 0 {
			return p, nil
		}
		names = append(names, p.Name)
	}
	if name == "" {
		return nil, nil
	}
	return nil, fmt.Errorf("--agent %q: no such agent; give one of %s", name, strings.Join(names, ", "))
}

// Position returns the index of the word that starts the agent, or -1 if the command line starts something else.
func (p *Profile) Position(args []string) int {
	for i, arg := range args {
		isOption := i > 0 && (strings.HasPrefix(arg, "-") || strings.Contains(arg, "="))
		if isOption || slices.Contains(launchers, path.Base(arg)) {
			continue
		}
		isPackage := func(name string) bool { return arg == name || strings.HasPrefix(arg, name+"@") }
		if path.Base(arg) == p.Name || slices.ContainsFunc(p.Packages, isPackage) {
			return i
		}
		break
	}
	return -1
}
