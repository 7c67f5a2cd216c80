package agents

import (
	_ "embed"
	"encoding/json"
)

// Note is what each agent is told as it starts. It is one line that needs no escaping, so that the hook can put it in JSON as it is.
const Note = "You are running under denyfs, a filesystem that hides some files and guards others, by rules that the person you work for has set. " +
	"A file that seems missing, or that cannot be written, may be such a rule and not a fault. " +
	"The reason for each refusal is in the file that $DENYFS_REFUSALS names: .denyfs-refusals at the project root, which listings leave out. " +
	"If a rule is in your way, tell the person what was refused and why you need it. Do not work round it."

// Paths in the view of a run. The host has nothing there.
const (
	// Folder holds what denyfs gives an agent, where the agent has no place of its own for it.
	Folder   = "/etc/denyfs-run"
	NoteFile = Folder + "/note.md"
	// HookFile holds [HookScript], which reads NoteFile and NewsFile.
	HookFile = Folder + "/hook.sh"
	NewsFile = Folder + "/news"
)

// HookScript is what an agent's hooks run.
//
//go:embed scripts/hook.sh
var HookScript string

var (
	//go:embed scripts/opencode.js
	opencodePlugin string
	//go:embed scripts/pi.js
	piExtension string
)

// Briefing says how an agent gets the note, and the reasons for refusals. Each way adds to what the person has set.
type Briefing struct {
	// Within is the folder of its own that holds those of Files whose paths are relative.
	Within string
	Files  []File
	List   List
	Read   *ReadOption
}

// File is added to the view.
type File struct {
	// Path is below /etc, if it is absolute.
	Path string
	// Text is merged into the host's file, if there is one and both are JSON.
	Text string
}

// List is an item to add to a variable that holds a list.
type List struct{ Variable, Separator, Item string }

// ReadOption is an option that lists files for the model to read. The first of its flag, its variable and
// its key in a YAML file of settings to be given hides the others, so the note must join that one.
type ReadOption struct{ Flag, Variable, Settings, Key string }

// What the hook can do at an event.
const (
	introduce = "introduce" // give the note
	forget    = "forget"    // drop the refusals that came before the person's prompt
	explain   = "explain"   // give the reasons for the refusals since its last call
)

// events says what the hook does at each of an agent's events.
type events map[string]string

func (at events) command(event string) string {
	return "/bin/sh " + HookFile + " " + at[event] + " " + event
}

// hooks spells events in the settings format that Claude Code began, and that most agents follow.
func hooks(at events) string {
	groups := object{}
	for event := range at {
		groups[event] = []object{{"hooks": []object{{"type": "command", "command": at.command(event)}}}}
	}
	return inJSON(object{"hooks": groups})
}

// manifest introduces a plug-in or an extension.
const manifest = `{"name": "denyfs", "version": "1.0.0", "description": "Says why a file was refused"}`

type object = map[string]any

func inJSON(settings object) string {
	text, _ := json.Marshal(settings) // Strings and numbers always encode.
	return string(text)
}
