// Package briefing tells the model under run what denyfs is, and why something was refused.
// It uses only variables, arguments and files that are added to the view, so nothing is written to any disk.
package briefing

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/denyfs/denyfs/internal/agents"
	"github.com/denyfs/denyfs/internal/escape"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/judge"
)

// refusalsVariable holds the path of [judge.RefusalsFile], for every command.
const refusalsVariable = "DENYFS_REFUSALS"

// Command is a command that is about to run.
type Command struct {
	// Agent is nil if it is none.
	Agent *agents.Profile
	Args  []string
	Env   host.Env
	// Dir, Project and Home are canonical.
	Dir, Project, Home string
	// Read returns a file of the host's, and fails unless the command could read all of it too.
	Read func(path string) ([]byte, error)
	// News gives the text of [agents.NewsFile].
	News func() []byte
}

// Briefing is what the command is to get.
type Briefing struct {
	Args []string
	Env  host.Env
	// Files are for the view.
	Files map[string]judge.AddedFile
	// Within, if set, is a folder of the agent's that holds some of Files, and so must be there.
	Within string
	// Notices tell of what the agent will not get. Their names are escaped.
	Notices []string
}

// New returns a command's briefing.
func New(c Command) *Briefing {
	b := &Briefing{Args: c.Args, Env: c.Env}
	b.Env = b.Env.With(refusalsVariable, host.Join(c.Project, judge.RefusalsFile))
	if c.Agent == nil {
		return b
	}
	how := c.Agent.Briefing
	b.Files = map[string]judge.AddedFile{
		agents.NoteFile: {Text: []byte(agents.Note + "\n")},
		agents.HookFile: {Text: []byte(agents.HookScript)},
		agents.NewsFile: {Fresh: c.News},
	}
	if how.Within != "" {
		b.Within = b.findWithin(c, how.Within)
	}
	for _, file := range how.Files {
		switch {
		case path.IsAbs(file.Path):
			b.addFile(c, "/", file)
		case b.Within != "":
			b.addFile(c, b.Within, file)
		}
	}
	if list := how.List; list.Variable != "" {
		b.Env = b.Env.With(list.Variable, strings.TrimPrefix(c.Env.Get(list.Variable)+list.Separator+list.Item, list.Separator))
	}
	if how.Read != nil {
		b.addToRead(c, how.Read)
	}
	return b
}

// findWithin returns the canonical path of a folder of the agent's, or "" if nothing may be added there.
func (b *Briefing) findWithin(c Command, word string) string {
	folder, err := host.Canonical(c.Agent.Locate(word, c.Home, c.Env.Folder))
	if err == nil && host.Holds(c.Project, folder) && !host.Holds(c.Project, c.Home) {
		err = errors.New("it is in the project, and git would take what is added")
	}
	if err != nil {
		b.cannotAdd(c, word, err)
		return ""
	}
	return folder
}

// addFile leaves alone a file of the host's that it cannot add to.
func (b *Briefing) addFile(c Command, within string, file agents.File) {
	name := path.Join(within, file.Path)
	text, err := c.Read(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		text, err = []byte(file.Text), nil
	case err == nil:
		text, err = mergeJSON(text, []byte(file.Text))
	}
	if err != nil {
		b.cannotAdd(c, name, err)
		return
	}
	b.Files[name] = judge.AddedFile{Text: text, Within: within}
}

func (b *Briefing) cannotAdd(c Command, file string, err error) {
	b.Notices = append(b.Notices, escape.Text(fmt.Sprintf("%s may not be told of denyfs, which cannot add to %s: %v.", c.Agent.Title, file, err)))
}
