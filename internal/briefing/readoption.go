package briefing

import (
	"encoding/json"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/denyfs/denyfs/internal/agents"
	"github.com/denyfs/denyfs/internal/host"
)

// addToRead adds the note to the files that the model reads, wherever the person has listed them.
func (b *Briefing) addToRead(c Command, option *agents.ReadOption) {
	var args []string
	at := c.Agent.Position(c.Args)
	if at >= 0 {
		args = c.Args[at+1:]
	}
	if flagValue(args, option.Flag) != "" {
		b.Args = slices.Concat(c.Args[:at+1], []string{option.Flag, agents.NoteFile}, args)
		return
	}
	files := listInVariable(c.Env.Get(option.Variable))
	settings := []string{host.Join(c.Dir, option.Settings), host.Join(c.Project, option.Settings), host.Join(c.Home, option.Settings)}
	if named := flagValue(args, "--config", "-c"); named != "" {
		settings = []string{host.From(c.Dir, named)}
	}
	for _, file := range settings {
		if files != nil {
			break
		}
		var err error
		if files, err = listInSettings(c, file, option.Key); err != nil {
			b.cannotAdd(c, file, err)
			return
		}
	}
	list, _ := json.Marshal(append(files, agents.NoteFile)) // Strings always encode.
	b.Env = b.Env.With(option.Variable, string(list))
}

func flagValue(args []string, flags ...string) string {
	for i, arg := range args {
		flag, value, joined := strings.Cut(arg, "=")
		switch {
		case !slices.Contains(flags, flag):
		case joined:
			return value
		case i+1 < len(args):
			return args[i+1]
		}
	}
	return ""
}

// listInVariable reads one item, or several in brackets.
func listInVariable(value string) (items []string) {
	if value == "" || strings.HasPrefix(value, "[") && yaml.Unmarshal([]byte(value), &items) == nil {
		return items
	}
	return []string{value}
}

// listInSettings returns nil if there is no such file or key.
func listInSettings(c Command, file, key string) (items []string, err error) {
	text, err := c.Read(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var settings map[string]yaml.Node
	if err := yaml.Unmarshal(text, &settings); err != nil {
		return nil, errors.New("it is not YAML")
	}
	value, given := settings[key]
	switch {
	case !given || value.Tag == "!!null":
		return nil, nil
	case value.Kind == yaml.ScalarNode:
		return []string{value.Value}, nil
	}
	err = value.Decode(&items)
	return items, err
}
