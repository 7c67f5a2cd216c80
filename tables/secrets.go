package tables

import (
	"github.com/denyfs/denyfs/internal/secretname"
)

// Format is the kind of file that a row of the tokens group masks.
type Format uint8

// The formats. Every row outside the tokens group has NoFormat.
const (
	NoFormat Format = iota
	FormatNpmrc
	FormatUserNpmrc
	FormatYAML
	FormatTOML
	FormatPip
	FormatGoEnv
	FormatGit
	FormatShell
	FormatFish
)

// SparesPublic reports whether the row leaves a file alone that is no secret: one that git has, or that was written through the view.
// A nil row does not.
func (r *Row) SparesPublic() bool { return r != nil && (r.Group == GroupEnv || r.Group == GroupKeys) }

// SparesMost reports whether most files that the row matches are left alone, so that only a look at the file tells if it is denied.
func (r *Row) SparesMost() bool { return r != nil && (r.UntrackedOnly || r.Format != NoFormat) }

var toolFolders = builtin{
	patterns: `!{.cache,.venv,venv,.tox,.nox,.pixi,.conda,.terraform,.direnv,.nvm,.pyenv,.rbenv,.rustup,.asdf,.sdkman,.volta}
		!{anaconda3,miniconda3,miniforge3} !**/.local/{lib,share/mise,share/uv}`,
	reason: "toolchains and caches come with test keys and settings of their own", covers: coverFolder,
}

// untrackedOnly returns rows for names that projects also commit on purpose, as fixtures and defaults.
func untrackedOnly(rows ...builtin) []builtin {
	public := builtin{reason: "a template has no values, and a public key is no secret", covers: coverFile}
	for _, glob := range secretname.PublicGlobs {
		public.patterns += " !" + glob
	}
	rows = append(rows, public, dependencyFolders, packageCaches, toolFolders)
	for i := range rows {
		rows[i].untrackedOnly = true
	}
	return rows
}

var otherEnvRows = untrackedOnly(
	builtin{
		patterns: "*.env .env-* .env_* .envrc.* .dev.vars .dev.vars.* .flaskenv",
		reason:   "environment files hold a project's secrets", covers: coverFile,
	},
	builtin{patterns: "!{*[._-]dist,dist.env,go.env}", reason: "a template has no values, and Go comes with a go.env", covers: coverFile},
)

func keyRows() (rows []builtin) {
	for _, sign := range secretname.Keys() {
		rows = append(rows, builtin{patterns: sign.Glob, reason: "by convention it is " + sign.Reason, covers: coverFile})
	}
	return untrackedOnly(append(rows,
		builtin{patterns: "!id_*_*.*", reason: "a key has no extension, and code about keys has one", covers: coverFile},
		builtin{patterns: "!~/.ssh !~/.kube !~/.config/gcloud", reason: "the credentials group has these", covers: coverFolder},
	)...)
}

// gitConfigs takes in the lock file, in which git on the host writes the next version.
var gitConfigs = builtin{
	patterns: "/.git/config " + inGitFolders("config{,.worktree}{,.lock}"),
	reason:   "a remote's URL or a header may hold a token", covers: coverFile, format: FormatGit,
}

// Of two rows that match one file, the later counts.
var tokensGroup = group{GroupTokens, Mask, Read, "logins among settings, as in .npmrc or a remote's URL", []builtin{
	{patterns: ".npmrc", reason: "npm keeps its tokens among its settings", covers: coverFile, format: FormatNpmrc},
	{patterns: ".yarnrc.yml ~/.yarnrc.yml", reason: "Yarn keeps its tokens among its settings", covers: coverFile, format: FormatYAML},
	{patterns: "pip.conf pip.ini ~/.pip/pip.conf ~/.config/pip/pip.conf", reason: "an index's URL may hold a password", covers: coverFile, format: FormatPip},
	{
		patterns: "uv.toml ~/.config/uv/uv.toml **/.cargo/config **/.cargo/config.toml ~/.cargo/config ~/.cargo/config.toml",
		reason:   "a registry's settings may hold a token", covers: coverFile, format: FormatTOML,
	},
	dependencyFolders,
	packageCaches,
	{patterns: "~/.npmrc", reason: "npm login keeps its tokens here", covers: coverFile, format: FormatUserNpmrc},
	{patterns: "~/.config/go/env", reason: "a proxy's URL may hold a password", covers: coverFile, format: FormatGoEnv},
	{patterns: "~/.config/mise/config.toml ~/.config/mise/**/*.toml", reason: "mise sets variables from it", covers: coverFile, format: FormatTOML},
	{patterns: "~/.gitconfig ~/.gitconfig.local ~/.config/git/config", reason: gitConfigs.reason, covers: coverFile, format: FormatGit},
	gitConfigs,
	{patterns: "!" + submoduleRefs, reason: "a branch may be called config", covers: coverFolder},
	{
		patterns: `~/.profile ~/.bashrc ~/.bashrc.d/* ~/.bashrc.d/**/*.{sh,bash} ~/.bash_profile ~/.bash_login ~/.bash_logout ~/.bash_aliases ~/.kshrc
			~/.zshenv ~/.zshrc ~/.zprofile ~/.zlogin ~/.zlogout ~/.config/zsh/.zshenv ~/.config/zsh/.zshrc ~/.config/zsh/.zprofile
			~/.config/zsh/* ~/.config/zsh/**/*.{zsh,sh} ~/.oh-my-zsh/custom/*.zsh ~/.oh-my-zsh/custom/plugins/*/*.plugin.zsh`,
		reason: "people export their tokens here", covers: coverFile, format: FormatShell,
	},
	{
		patterns: "~/.config/fish/config.fish ~/.config/fish/conf.d/*.fish ~/.config/fish/**/*.fish ~/.config/fish/fish_variables ~/.cshrc ~/.tcshrc ~/.login",
		reason:   "people export their tokens here", covers: coverFile, format: FormatFish,
	},
}}
