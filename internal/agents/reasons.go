package agents

// The reasons that several agents' Programs share. A refusal quotes them.
const (
	reasonSettings  = "an agent's settings can name programs to run"
	reasonHooks     = "an agent runs its hooks and plug-ins unasked"
	reasonSkills    = "a skill, command or subagent can carry hooks and shell commands"
	reasonVariables = "an agent loads these variables, which can name programs to run"
)
