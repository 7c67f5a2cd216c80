package agents

// StateFile is a JSON file in which an agent keeps its login among state that it rewrites all the time.
// A project gets a copy, which is private but for the login.
type StateFile struct {
	Name string
	// Login are the keys that hold on both sides.
	Login []string
	// Projects is the key of an object with an entry for each project's folder.
	Projects string
	// LeftOut are the other keys that tell of other projects.
	LeftOut []string
}

// StateFiles has those of the agents that keep one.
var StateFiles = map[*Profile]*StateFile{claude: {
	Name:     "~/.claude.json",
	Login:    []string{"oauthAccount", "primaryApiKey", "customApiKeyResponses"},
	Projects: "projects",
	LeftOut:  []string{"githubRepoPaths", "history"},
}}
