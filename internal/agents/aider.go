package agents

var aider = &Profile{
	Name: "aider", Title: "aider", Packages: []string{"aider-chat"},
	Folders:  Entries{{"~/.aider", "caches; it keeps a project's history in the project"}},
	KeyFiles: Entries{{"~/.aider/oauth-keys.env", "the key from its OpenRouter login, which it loads like any env file"}},
	Settings: Entries{{"~/.aider.conf.yml", "keys, and the commands that lint and test"}},
	Lent: Entries{
		{"~/.aider.model.settings.yml ~/.aider.model.metadata.json", "your models"},
		{"~/.aider/analytics.json ~/.aider/installs.json", "your answers to its first questions"},
	},
	Variables:   Entries{{"AIDER_*", "each of its options has a variable, the keys among them"}, providerKeys},
	IgnoreFiles: Entries{{".aiderignore", "it leaves what this lists out of its map of the repository"}},
	Programs:    Entries{{".aider.conf.yml", reasonSettings}},
	Briefing:    Briefing{Read: &ReadOption{Flag: "--read", Variable: "AIDER_READ", Settings: ".aider.conf.yml", Key: "read"}},
}
