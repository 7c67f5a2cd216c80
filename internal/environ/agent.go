package environ

import (
	"encoding/json"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/BurntSushi/toml"
	"github.com/tailscale/hujson"
	"go.yaml.in/yaml/v3"

	"github.com/denyfs/denyfs/internal/agents"
	"github.com/denyfs/denyfs/internal/host"
)

// restricting are the parts of an agent's settings that name a variable in order to keep it from something.
var restricting = strings.Fields("permissions permission sandbox shell_environment_policy environmentVariableRedaction excludedEnvVars")

// NeededBy returns globs for the variables that an agent needs: its profile's, and those of env that the host's settings for it name.
// A project's settings name none, since they may have come with the code.
func NeededBy(agent *agents.Profile, env host.Env) []string {
	if agent == nil {
		return nil
	}
	named := map[string]bool{}
	for _, pattern := range agent.Settings.All() {
		files, _ := filepath.Glob(agent.Locate(pattern, env.Home(), env.Folder))
		for _, file := range files {
			noteWords(named, decode(file))
		}
	}
	globs := agent.Variables.All()
	for _, variable := range env {
		if name, _, _ := strings.Cut(variable, "="); named[name] {
			globs = append(globs, name)
		}
	}
	for choice, needed := range agent.Providers {
		if value := env.Get(choice); value != "" && value != "0" && value != "false" || named[choice] {
			globs = append(globs, strings.Fields(needed)...)
		}
	}
	for _, moved := range agent.Moved {
		name, _, _ := strings.Cut(strings.TrimPrefix(moved, "$"), "/")
		globs = append(globs, name)
	}
	return globs
}

// decode returns nil for settings that do not parse, which so name nothing.
func decode(file string) (settings any) {
	text := read(file)
	var err error
	switch path.Ext(file) {
	case ".toml":
		err = toml.Unmarshal(text, &settings)
	case ".yml", ".yaml":
		err = yaml.Unmarshal(text, &settings)
	default:
		if text, err = hujson.Standardize(text); err == nil {
			err = json.Unmarshal(text, &settings)
		}
	}
	if err != nil {
		return nil
	}
	return settings
}

func noteWords(words map[string]bool, settings any) {
	switch settings := settings.(type) {
	case string:
		for word := range strings.FieldsFuncSeq(settings, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
			words[word] = true
		}
	case []any:
		for _, item := range settings {
			noteWords(words, item)
		}
	case []map[string]any:
		for _, item := range settings {
			noteWords(words, item)
		}
	case map[string]any:
		for key, value := range settings {
			if !slices.Contains(restricting, key) {
				words[key] = true
				noteWords(words, value)
			}
		}
	}
}
