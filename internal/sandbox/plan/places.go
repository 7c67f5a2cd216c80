package plan

import (
	"github.com/denyfs/denyfs/internal/sandbox/confine"
	"github.com/denyfs/denyfs/tables"
)

// access is what a place offers, before any row applies.
type access struct {
	name         string
	shown        bool
	writable     bool
	anchoredOnly bool
	login        bool
	backing      tables.Backing
	// mustBeWritable makes a private place lent, where a read-only one holds it.
	mustBeWritable bool
	// inProject keeps a place lent, though the project is writable.
	inProject bool
}

var (
	settings = &access{name: "read-only", shown: true}
	// readDirectory differs from settings in that it takes a system folder's native mount away.
	readDirectory = &access{name: "read-only", shown: true}
	writable      = &access{name: "writable", shown: true, writable: true}
	// Certificates, test keys and templates lie all over these three, so rows for any depth stay out.
	toolchain = &access{name: "toolchain", shown: true, anchoredOnly: true}
	cache     = &access{name: "cache", shown: true, anchoredOnly: true, writable: true}
	system    = &access{name: "system", shown: true, anchoredOnly: true}
	// socket is only a name to mount the host's socket on.
	socket = &access{name: "socket", shown: true, anchoredOnly: true}
	// closed is not shown merely because a system folder holds it.
	closed = &access{name: "closed"}
	// sealed is not writable merely because a writable place holds it.
	sealed = &access{name: "read-only"}
	// kept cannot be removed or renamed, though what it holds can.
	kept = &access{name: "kept"}
	// wayOnly offers nothing but the links that lead to it.
	wayOnly = &access{}

	login = &access{name: "shared", shown: true, writable: true, login: true}

	private      = &access{name: "private", backing: tables.Private}
	state        = &access{name: "private", backing: tables.Private, mustBeWritable: true}
	temporary    = &access{backing: tables.Private, mustBeWritable: true}
	privateCache = &access{name: "private", backing: tables.Private, mustBeWritable: true, anchoredOnly: true}
	database     = &access{name: "private, native", backing: tables.Database, mustBeWritable: true}

	lent             = &access{name: "lent", shown: true, backing: tables.Lent}
	lentProgram      = &access{name: "lent", shown: true, backing: tables.Lent, anchoredOnly: true}
	lentKey          = &access{name: "lent", shown: true, backing: tables.Lent, login: true}
	lentSettings     = &access{name: "lent", shown: true, backing: tables.LentSettings}
	projectSettings  = &access{name: "lent", shown: true, backing: tables.LentSettings, inProject: true}
	projectTemporary = &access{shown: true, backing: tables.Lent, inProject: true}
)

// placeRow is a row of a table of places. Each word of paths starts at the home
// (~), at the root, or at a variable, which must then hold an absolute path.
// Its last name may hold one star.
type placeRow struct {
	access *access
	paths  string
	reason string
}

var systemFolders = []placeRow{
	{system, "/usr /bin /sbin /lib /lib32 /lib64 /libx32", "programs and libraries"},
	{system, "/etc", "accounts, certificates and name resolution"},
	{system, "/opt /nix", "software from outside the distribution"},
	{system, "/sys", "runtimes size themselves by the processors and limits here"},
}

// systemParts stay native, if they can, where the folder that holds them must be filtered.
var systemParts = []string{
	"/usr/bin", "/usr/sbin", "/usr/lib", "/usr/lib64", "/usr/libexec", "/usr/include", "/usr/share", "/usr/local", "/nix/store",
}

const (
	// sshFolder is always filtered. Natively its files belong to nobody in a user namespace, and ssh refuses those.
	sshFolder = "/etc/ssh"
	// resolverFile is often a link into /run, and is followed.
	resolverFile = "/etc/resolv.conf"
	// neverSystem holds logs, mail, databases and sockets. A system folder that is a link into it is left out.
	neverSystem = "/var"
)

var homeEntries = []placeRow{
	{
		settings, `~/.profile ~/.bashrc ~/.bashrc.d ~/.bash_profile ~/.bash_login ~/.bash_logout ~/.bash_aliases
			~/.zshenv ~/.zshrc ~/.zprofile ~/.zlogin ~/.zlogout ~/.config/zsh ~/.config/fish`,
		"a shell sets up PATH from these",
	},
	{settings, "~/.inputrc ~/.terminfo ~/.dircolors ~/.editorconfig", "settings of the terminal and of editors"},
	{
		settings, "~/.gitconfig ~/.gitconfig.local ~/.gitignore ~/.gitignore_global ~/.gitattributes ~/.config/git",
		"git needs your name and settings",
	},
	{settings, "~/.config/jj/config.toml ~/.config/jj/conf.d ~/.jjconfig.toml", "jujutsu needs your name and settings"},
	{settings, "~/.ssh", "ssh needs its config and known hosts; the credentials rows hide the keys"},
	{
		settings, `~/.config/go/env ~/.cargo/config.toml ~/.cargo/config $CARGO_HOME/config.toml ~/.config/pip ~/.pip
			~/.npmrc ~/.yarnrc.yml ~/.config/uv ~/.tool-versions ~/.config/mise ~/.nvmrc ~/.python-version`,
		"which toolchain and which registry to use",
	},
	{toolchain, "~/.local/bin ~/.local/lib ~/bin", "programs that you installed"},
	{toolchain, "~/.asdf ~/.local/share/mise ~/.sdkman ~/.nix-profile ~/.oh-my-zsh", "version and plug-in managers"},
	{toolchain, "~/.nvm $NVM_DIR ~/.volta ~/.local/share/fnm ~/.local/share/pnpm ~/.bun ~/.deno/bin", "JavaScript toolchains"},
	{toolchain, "~/.pyenv $PYENV_ROOT ~/.local/share/uv/python ~/.local/share/uv/tools ~/.local/share/pipx ~/.local/pipx", "Python toolchains"},
	{toolchain, "~/.rustup $RUSTUP_HOME ~/.cargo/bin ~/.cargo/env $CARGO_HOME/bin", "Rust toolchains"},
	{toolchain, "~/go/bin ~/.rbenv ~/.ghcup ~/.opam", "Go, Ruby, Haskell and OCaml toolchains"},
}

// privateCaches may hold links that a command made while they were shared, so none there is followed.
var privateCaches = []placeRow{
	{privateCache, "~/.cache ~/.npm $npm_config_cache", "most tools keep their caches here, and some run programs from them"},
	{privateCache, "~/.ccache $CCACHE_DIR $GOCACHE ~/.gradle/caches", "what a compiler made could be linked into another project"},
}

// privateHolders are private as dot names are. They are listed to be private also where a link or a variable puts them.
var privateHolders = []placeRow{
	{private, "~/.config ~/.local ~/.local/share ~/.local/state", "the settings and state of any tool"},
	{private, "~/.cargo $CARGO_HOME ~/.gradle ~/.m2", "the state of a build tool"},
}

// downloads are shared with the host. None holds what a tool has installed in order to run it, if that has a folder of its own.
var downloads = []placeRow{
	{
		cache, `~/.npm/_cacache $npm_config_cache/_cacache ~/.pnpm-store ~/.local/share/pnpm/store ~/.cache/pnpm/metadata* ~/.yarn/berry
			~/.cache/yarn ~/.bun/install/cache ~/.cache/deno/npm ~/.cache/deno/remote ~/.node-gyp ~/.cache/node-gyp`,
		"JavaScript packages",
	},
	{cache, "~/.local/share/pnpm/_tmp_*", "pnpm tries a hard link here, and otherwise starts a second store in the project"},
	{cache, "~/.cache/pip ~/.cache/uv ~/.cache/pypoetry/cache ~/.cache/pypoetry/artifacts ~/.cache/pdm", "Python packages"},
	{cache, "~/go/pkg $GOPATH/pkg $GOMODCACHE", "Go's modules"},
	{
		cache, `~/.cargo/registry ~/.cargo/git ~/.cargo/.package-cache ~/.cargo/.package-cache-mutate ~/.cargo/.global-cache
			~/.cargo/.global-cache-journal $CARGO_HOME/registry $CARGO_HOME/git $CARGO_HOME/.package-cache`,
		"Rust's crates, and their locks",
	},
	{
		cache, "~/.m2/repository ~/.ivy2/cache ~/.gradle/caches/modules-2 ~/.cache/coursier ~/.nuget/packages ~/.cache/composer",
		"Java, .NET and PHP packages",
	},
}

var lentPrograms = []placeRow{
	{
		lentProgram, "~/.cache/ms-playwright $PLAYWRIGHT_BROWSERS_PATH ~/.cache/puppeteer ~/.cache/Cypress ~/.cache/selenium ~/.cache/electron",
		"browsers for tests",
	},
	{lentProgram, "~/.gradle/jdks ~/.gradle/wrapper ~/.m2/wrapper ~/.cache/node/corepack ~/.cache/bazelisk", "build tools that a wrapper downloaded"},
	{lentProgram, "~/.cache/huggingface/hub ~/.cache/torch/hub", "models, which are large and can carry code"},
}

// baseFolders are the variables that move a folder of the home. A listed path is shown at both places.
var baseFolders = map[string]string{
	"~/.cache":       "$XDG_CACHE_HOME",
	"~/.config":      "$XDG_CONFIG_HOME",
	"~/.local/share": "$XDG_DATA_HOME",
	"~/.local/state": "$XDG_STATE_HOME",
}

// privateFolders are not the host's. All but tmpFolder start empty, and go with the sandbox.
var privateFolders = []string{tmpFolder, "/run", "/dev/shm"}

// machinery is the rest of the new root. None of it leads to a file of the host's.
var machinery = []confine.Mount{
	{Kind: confine.MountProc, Path: "/proc"},
	{Kind: confine.MountPts, Path: "/dev/pts"},
	{Kind: confine.MountDevice, Path: "/dev/null", From: "/dev/null"},
	{Kind: confine.MountDevice, Path: "/dev/zero", From: "/dev/zero"},
	{Kind: confine.MountDevice, Path: "/dev/full", From: "/dev/full"},
	{Kind: confine.MountDevice, Path: "/dev/random", From: "/dev/random"},
	{Kind: confine.MountDevice, Path: "/dev/urandom", From: "/dev/urandom"},
	{Kind: confine.MountDevice, Path: "/dev/tty", From: "/dev/tty"},
	{Kind: confine.MountLink, Path: "/dev/ptmx", From: "pts/ptmx"},
	{Kind: confine.MountLink, Path: "/dev/fd", From: "/proc/self/fd"},
	{Kind: confine.MountLink, Path: "/dev/stdin", From: "/proc/self/fd/0"},
	{Kind: confine.MountLink, Path: "/dev/stdout", From: "/proc/self/fd/1"},
	{Kind: confine.MountLink, Path: "/dev/stderr", From: "/proc/self/fd/2"},
}

// kernelControls obey uid 0 even without a capability, so they are sealed when root runs a command.
var kernelControls = []string{
	"/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus", "/proc/fs", "/proc/acpi", "/proc/scsi",
	"/proc/asound", "/proc/driver", "/proc/dynamic_debug", "/proc/mtrr",
}
