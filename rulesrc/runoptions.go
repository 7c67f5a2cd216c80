package rulesrc

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/tailscale/hujson"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// notUsersFile is the reason for leaving out a "run" object. Any other file may have come with a clone.
const notUsersFile = "only your own rule file can save run's flags"

// RunOption is one member of a "run" object.
type RunOption struct {
	// Key is as written, and Source is "file:line".
	Key, Source string
	// Value is a bool, a string or a []string.
	Value any
	// Project is the key under "projects" that it stands in, or "" at the top.
	Project string
}

// RunOptions returns what the user's rule files save for running in config's project. A later one overrides an earlier one.
func RunOptions(ctx context.Context, config Config) (options []RunOption, err error) {
	if config.NoDiscover {
		return nil, nil
	}
	found := finder{machine: machineOf(host.Env(config.Env).OrOwn(), config.Dir)}
	if found.project, err = findProject(host.From(config.Dir, config.Root)); err != nil {
		return nil, err
	}
	found.discoverOwn()
	for _, s := range found.sources {
		s.parse = ifMentionsRun(s.parse)
	}
	if _, err := readFirst(ctx, found.sources); err != nil {
		return nil, err
	}
	for _, s := range found.sources {
		for _, forProject := range []bool{false, true} {
			if s.last != nil {
				elsewhere := func(o RunOption) bool { return (o.Project != "") != forProject }
				options = append(options, slices.DeleteFunc(slices.Clone(s.last.content.run), elsewhere)...)
			}
		}
	}
	return options, nil
}

// ifMentionsRun spares the start a second parsing of a file that saves nothing.
func ifMentionsRun(parse func(string, []byte) (content, error)) func(string, []byte) (content, error) {
	return func(name string, data []byte) (content, error) {
		if t, err := decode(name, data); err == nil && !bytes.Contains(t.bytes, []byte(`"run"`)) {
			return content{}, nil
		}
		return parse(name, data)
	}
}

// readRun reads a "run" object, at the top or in a member of "projects". It knows no key: those are the caller's.
func (p *parser) readRun(member *hujson.ObjectMember, in block) error {
	leftOut := cmp.Or(in.leftOut, in.noAllows)
	if in.project != "" && in.leftOut != relativeKey && p.project.isWorktreeOf(in.project) {
		leftOut = ""
	}
	if !p.savesRun {
		leftOut = notUsersFile
	}
	switch {
	case leftOut == otherProject:
		return nil
	case leftOut != "":
		p.leaveOut(tables.Allow, `"run"`, p.source(member.Name.StartOffset), leftOut)
		return nil
	case member.Value.Value.Kind() != '{':
		return p.errorf(&member.Value, `"run" is not an object: write {"run": {"signing": true}}`)
	}
	return p.eachMember(&member.Value, `"run"`, func(key string, member *hujson.ObjectMember) error {
		value, ok := optionValue(&member.Value)
		if !ok {
			return p.errorf(&member.Value, `%.80q under "run" must be true, false, a string or a list of strings, in UTF-8`, key)
		}
		p.run = append(p.run, RunOption{key, p.source(member.Name.StartOffset), value, in.project})
		return nil
	})
}

func optionValue(value *hujson.Value) (any, bool) {
	if kind := value.Value.Kind(); kind == 't' || kind == 'f' {
		return kind == 't', true
	}
	list, isList := value.Value.(*hujson.Array)
	if !isList {
		text, ok := stringOf(value)
		return text, ok && !undecoded(text)
	}
	var texts []string
	for i := range list.Elements {
		text, ok := stringOf(&list.Elements[i])
		if !ok || undecoded(text) {
			return nil, false
		}
		texts = append(texts, text)
	}
	return texts, true
}
