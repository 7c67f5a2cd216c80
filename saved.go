package denyfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/rulesrc"
)

// savable is a field that a "run" object can set: a bool, a string or a []string of Config or Command.
// Its tag has the key, which is its flag in camel case, and says if it holds paths: `run:"socket,path"`.
type savable struct {
	field reflect.Value
	// holds is "path", "program" for a path or a name on PATH, or "".
	holds string
}

func savables(structs ...any) map[string]savable {
	all := map[string]savable{}
	for _, s := range structs {
		for field, value := range reflect.ValueOf(s).Elem().Fields() {
			if key, holds, _ := strings.Cut(field.Tag.Get("run"), ","); key != "" {
				all[key] = savable{value, holds}
			}
		}
	}
	return all
}

// findSavedProject is findProject, with c and command completed by what the user's rule files save for that project.
func (c *Config) findSavedProject(ctx context.Context, command *Command) (root string, sources rulesrc.Config, err error) {
	root, sources, err = c.findProject()
	if err != nil {
		return "", sources, err
	}
	options, err := rulesrc.RunOptions(ctx, sources)
	if err != nil || options == nil {
		return root, sources, err
	}
	saved := savables(&Config{}, &Command{})
	for _, option := range options {
		into, known := saved[option.Key]
		if !known {
			return "", sources, fmt.Errorf(`%s: "run" has the unknown key %.80q: use %s`,
				option.Source, option.Key, strings.Join(slices.Sorted(maps.Keys(saved)), ", "))
		}
		base := option.Project
		if base == "" && option.Key == "ignoreFile" { // It can only narrow access, whatever a clone has put there.
			base = root
		}
		if err := into.set(option.Value, c.Env, base); err != nil {
			return "", sources, fmt.Errorf("%s: %q %w", option.Source, option.Key, err)
		}
	}
	for key, given := range savables(c, command) {
		switch from := saved[key].field; {
		case from.Kind() == reflect.Slice:
			given.field.Set(reflect.AppendSlice(from, given.field))
		case given.field.IsZero() && !slices.Contains(c.Unsaved, key):
			given.field.Set(from)
		}
	}
	return c.findProject()
}

// set adds to a list, and replaces any other value.
func (s savable) set(value any, env host.Env, base string) (err error) {
	on, isSwitch := value.(bool)
	texts, isList := value.([]string)
	if text, ok := value.(string); ok {
		texts = []string{text}
	}
	for i := range texts {
		if texts[i], err = s.expand(texts[i], env, base); err != nil {
			return err
		}
	}
	switch kind := s.field.Kind(); {
	case kind == reflect.Bool && isSwitch:
		s.field.SetBool(on)
	case kind == reflect.Bool:
		return errors.New("must be true or false, without quotes")
	case kind == reflect.Slice && !isSwitch:
		s.field.Set(reflect.AppendSlice(s.field, reflect.ValueOf(texts)))
	case kind == reflect.Slice:
		return errors.New("must be a list of strings")
	case isSwitch || isList:
		return errors.New("must be one string")
	default:
		s.field.SetString(texts[0])
	}
	return nil
}

// expand does for a path what a shell would have done: it may start with ~ or a variable. A relative one starts at base.
func (s savable) expand(text string, env host.Env, base string) (string, error) {
	if s.holds == "" {
		return text, nil
	}
	first, rest, isPath := strings.Cut(text, "/")
	switch {
	case text == "":
		return "", errors.New("has an empty path: name one, or remove it")
	case first == "~", strings.HasPrefix(first, "$"):
		variable := cmp.Or(strings.Trim(first, "~${}"), "HOME")
		if !filepath.IsAbs(env.Get(variable)) {
			return "", fmt.Errorf("starts with $%s, which holds no absolute path: set that, or remove the entry", variable)
		}
		return filepath.Join(env.Get(variable), rest), nil
	case s.holds == "program" && !isPath:
		return text, nil
	case base == "" && !filepath.IsAbs(text):
		return "", fmt.Errorf(`has the relative path %.80q, which any project could supply: start it with / or ~/, or save it under "projects"`, text)
	}
	return host.From(base, text), nil
}
