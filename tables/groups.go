package tables

import "slices"

var groups = []group{
	{GroupEnv, Deny, Read, "reading env files, such as .env, but for templates", slices.Concat(envRows, otherEnvRows)},
	{GroupKeys, Deny, Read, "reading private keys in the project that git does not track", keyRows()},
	tokensGroup,
	{GroupCredentials, Deny, Read, "reading keys and logins in the home, such as ~/.ssh and ~/.aws", credentialRows},
	{GroupShell, Deny, Write, "changing start-up files in the home, such as ~/.bashrc", shellRows},
	gitGroup,
	{GroupAgents, Ask, Write, "changing files from which an agent or editor starts programs", agentRows()},
	{GroupData, Ask, Write, "destroying a database or Terraform's state", dataRows},
	{name: GroupHistory, summary: "reading a denied file's past out of .git"}, // It has no rows of its own. A judge holds git's objects to those of the others.
}

var (
	dependencyFolders = builtin{
		patterns: "!{node_modules,vendor,site-packages,dist-packages}",
		reason:   "what a dependency ships is public, and its installer must be able to replace it",
		covers:   coverFolder,
	}
	packageCaches = builtin{
		patterns: `!{.npm,.pnpm-store,.yarn} !**/go/pkg/mod !**/.cargo/{registry,git} !**/.m2/repository !**/.gradle/caches
			!**/.bun/install !**/.local/share/pnpm !**/.cache/{pip,uv,pypoetry,yarn,pnpm,composer,deno,go-build,pre-commit}`,
		reason: "a package cache holds only what was downloaded",
		covers: coverFolder,
	}
)

var envRows = []builtin{
	{patterns: ".env .env.* .env~ .envrc", reason: "environment files hold a project's secrets", covers: coverFile},
	{patterns: "!.env*.{example,sample,template,dist}", reason: "a template has names but no values", covers: coverFile},
	{
		// Not .bak, which people make and keep. The last two are the temporary files of patch and of npm's write-file-atomic.
		patterns: "!.env*.{example,sample,template,dist}{~,.orig,.rej,.sw?,.tmp,.tmp.*,.o??????,.[0-9][0-9][0-9][0-9][0-9][0-9]*}",
		reason:   "a tool that saves a template keeps the last version, or the next, beside it", covers: coverFile,
	},
	dependencyFolders,
	packageCaches,
}

var credentialRows = []builtin{
	// The usual keys are named as well, so that one which is a link into a dotfiles folder is followed.
	{patterns: "~/.ssh/* ~/.ssh/id_rsa ~/.ssh/id_ecdsa ~/.ssh/id_ed25519", reason: "ssh's private keys"},
	{
		patterns: "!~/.ssh/config !~/.ssh/known_hosts !~/.ssh/*.pub",
		reason:   "ssh needs these to connect through an agent, and they hold no secret", covers: coverFile,
	},
	{patterns: "~/.gnupg/ ~/.config/sops/age/ ~/.config/age/", reason: "signing and decryption keys"},
	{
		patterns: `~/.aws/ ~/.azure/ ~/.config/gcloud/ ~/.boto ~/.s3cfg ~/.oci/ ~/.aliyun/ ~/.config/doctl/ ~/.config/hcloud/
			~/.fly/config.yml ~/.config/rclone/ ~/.wrangler/config/ ~/.config/.wrangler/config/ ~/.config/netlify/
			~/.local/share/com.vercel.cli/ ~/.databrickscfg`,
		reason: "cloud command lines keep their logins here",
	},
	{
		patterns: `~/.kube/ ~/.docker/config.json ~/.config/containers/auth.json ~/.config/helm/registry/ ~/.vault-token
			~/.terraform.d/credentials.tfrc.json ~/.terraformrc ~/.pulumi/credentials.json`,
		reason: "tokens for clusters, image registries and infrastructure",
	},
	{
		patterns: `~/.netrc ~/.authinfo ~/.git-credentials ~/.config/git/credentials ~/.config/gh/hosts.yml ~/.config/hub
			~/.config/glab-cli/`,
		reason: "passwords and tokens for code hosts",
	},
	{
		patterns: `~/.pypirc ~/.cargo/credentials ~/.cargo/credentials.toml ~/.gem/credentials
			~/.local/share/gem/credentials ~/.config/composer/auth.json ~/.config/pypoetry/auth.toml
			~/.m2/settings-security.xml ~/.cache/huggingface/token ~/.cache/huggingface/stored_tokens ~/.huggingface/token`,
		reason: "tokens that publish packages",
	},
	{patterns: "~/.pgpass ~/.my.cnf ~/.mylogin.cnf", reason: "database passwords"},
	{
		patterns: `~/.local/share/keyrings/ ~/.local/share/kwalletd/ ~/.password-store/ ~/.pki/ ~/.config/op/ ~/.config/1Password/
			~/.config/Bitwarden*/`,
		reason: "keyrings and password managers",
	},
	{
		patterns: `~/.mozilla/ ~/.config/mozilla/ ~/.thunderbird/ ~/.librewolf/ ~/.config/google-chrome/ ~/.config/chromium/
			~/.config/BraveSoftware/ ~/.config/microsoft-edge/ ~/.config/vivaldi/ ~/.config/opera/
			~/snap/firefox/ ~/snap/chromium/ ~/.var/app/org.mozilla.firefox/ ~/.var/app/com.google.Chrome/`,
		reason: "a browser's profile holds its cookies and saved passwords",
	},
	{
		patterns: `~/.bash_history ~/.zsh_history ~/.zhistory ~/.histfile ~/.history ~/.sh_history ~/.ash_history
			~/.config/zsh/.zsh_history ~/.config/zsh/.zhistory ~/.config/zsh/.histfile ~/.config/zsh/history
			~/.cache/zsh/history ~/.local/state/zsh/history ~/.local/state/bash/history
			~/.local/share/fish/fish_history ~/.local/share/atuin/ ~/.python_history ~/.node_repl_history
			~/.psql_history ~/.mysql_history ~/.sqlite_history ~/.rediscli_history`,
		reason: "a history keeps every secret that was ever typed",
	},
}

var shellRows = []builtin{
	{
		patterns: `~/.profile ~/.bashrc ~/.bashrc.d ~/.bash_profile ~/.bash_login ~/.bash_logout ~/.bash_aliases
			~/.bash_completion ~/.zshenv ~/.zshrc ~/.zprofile ~/.zlogin ~/.zlogout ~/.config/zsh ~/.config/fish
			~/.config/nushell ~/.kshrc ~/.cshrc ~/.tcshrc ~/.login`,
		reason: "a shell runs this whenever it starts or ends",
	},
	{
		patterns: `~/.config/autostart ~/.config/systemd ~/.local/share/systemd ~/.config/environment.d ~/.pam_environment
			~/.xprofile ~/.xinitrc ~/.xsession ~/.xsessionrc`,
		reason: "this takes effect at the next login",
	},
	{patterns: "~/.gitconfig ~/.config/git", reason: "git's configuration can name programs for every repository to run"},
	{patterns: "~/.ssh", reason: "it says who may log in, and what ssh runs"},
}

const (
	// submoduleGit matches the git folders of submodules, whose names may hold slashes. Each worktree has its own.
	submoduleGit = "**/.git/{modules,worktrees/*/modules}/*/**"
	// submoduleRefs matches the folders there whose entries are named by people.
	submoduleRefs = submoduleGit + "/refs/{heads,remotes,tags}"
)

// inGitFolders returns the patterns for a name in every kind of git folder.
func inGitFolders(name string) string {
	return "**/.git/" + name + " " + submoduleGit + "/" + name + " **/.git/worktrees/*/" + name
}

var gitGroup = group{GroupGit, Ask, Write, "changing hooks, or settings that start a program", gitRows}

// The rows at the project root are there for their heads, as hooks is often a link to a tracked folder.
var gitRows = []builtin{
	{patterns: inGitFolders("hooks"), reason: "git runs hooks from wherever this leads", covers: coverPath, git: GitHooks},
	{patterns: "/.git/hooks/* " + inGitFolders("hooks/*"), reason: "git runs its hooks outside any sandbox", git: GitHook},
	{
		patterns: "/.git/config " + inGitFolders("config{,.worktree}"),
		reason:   "git's configuration can name programs to run", covers: coverFile, git: GitConfig,
	},
	{
		patterns: "**/.git/commondir " + submoduleGit + "/commondir",
		reason:   "it makes git take hooks and configuration from another folder", covers: coverFile, git: GitCommondir,
	},
	{patterns: "!" + submoduleGit + "/worktrees/*/commondir", reason: "a worktree's has a row of its own", covers: coverFile},
	{
		patterns: "**/.git/worktrees/*/commondir " + submoduleGit + "/worktrees/*/commondir",
		reason:   "it says which git folder a worktree takes hooks and configuration from", covers: coverFile, git: GitWorktree,
	},
	{patterns: "!**/.git/**/hooks/{*.sample,.*.sample.*}", reason: "git never runs a sample, or the file in which rsync gathers one", covers: coverFile},
	{patterns: "!" + submoduleRefs, reason: "a branch may be called hooks or config", covers: coverFolder},
	{
		patterns: submoduleRefs + "/**/{objects,commondir}",
		reason:   "it would make a submodule's git folder among the branches, where no rule guards it", covers: coverPath, git: GitMark,
	},
	{
		patterns: "/HEAD", caseSensitive: true,
		reason: "git could take the project root for a git folder, whose hooks and configuration no rule guards", covers: coverFile, git: GitMark,
	},
	{patterns: ".git", reason: "it says which git folder git takes hooks and configuration from", covers: coverFile, git: GitFile},
}

var dataRows = []builtin{
	{patterns: "*.db *.sqlite *.sqlite3 *.tfstate", reason: "data that git cannot bring back", covers: coverFile},
	{patterns: "!test*", reason: "tests make and delete their own databases", covers: coverFile},
	dependencyFolders,
	packageCaches,
	{
		patterns: "!{.cache,.*_cache,.*-cache,__pycache__,.venv,.tox,.nox,.gradle,.terraform,.next,.nx,.turbo}",
		reason:   "a tool can rebuild its cache", covers: coverFolder,
	},
}
