package tables

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
)

// GroupPassedOver has the places that rows of kind [ForTools] pass over. It guards nothing, and cannot be turned off.
const GroupPassedOver = "passed-over"

// People deny these to keep bulk out of a model's context. The programs that the agent starts cannot work without them.
var passedOver = group{GroupPassedOver, Deny, Read, "", []builtin{
	{patterns: "!node_modules !site-packages !dist-packages", reason: "installed dependencies"},
	{
		patterns: packageCaches.patterns + ` !~/go/pkg !~/.m2/wrapper !~/.gradle/wrapper !~/.ivy2/cache !~/.nuget/packages
			!~/.node-gyp !~/.npm !~/.cache/{node,node-gyp,pdm,coursier} !~/.cargo/.{package,global}-cache*`,
		reason: "package caches",
	},
	{
		patterns: `!~/.local/bin !~/.local/lib !~/bin !~/.asdf !~/.local/share/mise !~/.sdkman !~/.nix-profile !~/.nvm !~/.volta
			!~/.local/share/fnm !~/.bun !~/.deno/bin !~/.pyenv !~/.local/share/uv/{python,tools} !~/.local/share/pipx !~/.local/pipx
			!~/{ana,mini}conda3 !~/miniforge3 !~/.rustup !~/.cargo/bin !~/.cargo/env !~/go/bin !~/.rbenv !~/.rvm !~/.ghcup !~/.opam
			!~/.gradle/jdks !~/.jdks !~/.m2/toolchains.xml !~/.konan/dependencies !~/.oh-my-zsh !~/.local/share/claude
			!//{bin,lib,lib64} !//usr/{bin,lib,lib64,libexec,include} !//usr/local/{bin,lib,go} !//nix/store`,
		reason: "toolchains",
	},
	{
		patterns: `!{package-lock.json,npm-shrinkwrap.json,yarn.lock,pnpm-lock.yaml,bun.lock,bun.lockb,deno.lock}
			!{poetry.lock,uv.lock,Pipfile.lock,pdm.lock,pixi.lock,pylock.toml,conda-lock.yml}
			!{Cargo.lock,go.sum,go.work.sum,Gemfile.lock,composer.lock,mix.lock,pubspec.lock,Podfile.lock,Package.resolved}
			!{packages.lock.json,gradle.lockfile,flake.lock,.terraform.lock.hcl,Chart.lock,conan.lock,renv.lock,MODULE.bazel.lock}`,
		reason: "lock files",
	},
}}

// PassedOver returns negations that apply to every row of kind [ForTools], wherever they stand among the rows.
func PassedOver() []Row {
	rows := passedOver.appendRows(nil)
	for i := range rows {
		rows[i].caseSensitive = true
	}
	return rows
}

// passedOverScope is the scope of those negations, for rows that followed the link via.
func passedOverScope(via string) negationScope {
	return negationScope{group: GroupPassedOver, via: via}
}

// afterAllRows is the order of those negations.
const afterAllRows = math.MaxInt

func isPassingOver(h hit) bool { return h.group == GroupPassedOver }

// buildFolders are the well-known folders that builds, tests and git must both read and write.
var buildFolders = strings.Fields(`.git dist build target out obj _build coverage htmlcov .nyc_output storybook-static
	.venv venv .tox .nox __pycache__ *.egg-info .pytest_cache .mypy_cache .ruff_cache
	.next .nuxt .output .svelte-kit .astro .angular .docusaurus .turbo .nx .vite .parcel-cache
	.gradle .dart_tool .build .stack-work dist-newstyle .zig-cache zig-out cmake-build-*`)

// oneFolder finds the name in a pattern for all of one folder, at the top of a project or at any depth.
var oneFolder = regexp.MustCompile(`^(?:\./|/)?(?:\*\*/)?([^/]+)(?:/|/\*|/\*\*|/\*\*/\*)?$`)

// NamesOnlyBuildFolders reports whether the row guards a well-known folder of build output, or .git, and nothing else.
func (r *Row) NamesOnlyBuildFolders() bool {
	other := func(glob string) bool {
		found := oneFolder.FindStringSubmatch(glob)
		return found == nil || !slices.Contains(buildFolders, found[1])
	}
	return r.Guards() && !slices.ContainsFunc(expandBraces(r.text), other)
}

// IsBare reports whether the rule is a tool's name alone, which stands for every path.
func (r *Row) IsBare() bool { return r.syntax == ruleSyntax && !strings.Contains(r.Rule, "(") }

// AtEveryDepth reports whether the rule is like Read(/**/x): for some name, anywhere under the folder that anchors it.
func (r *Row) AtEveryDepth() bool {
	name, ok := strings.CutPrefix(r.text, "/**/")
	return ok && strings.Trim(name, "*/") != ""
}

// AnchoredAtProject returns the row with its /p anchored at the project root.
func (r Row) AnchoredAtProject() Row {
	r.slash = ""
	return r
}

// ParsePattern reads a deny row that was written in another language, given as the pattern that means the same.
// It is shown as written.
func ParsePattern(face Face, pattern, written string, from Origin) (Row, error) {
	row := from.row(Deny, written)
	row.Face, row.translated = face, true
	if err := row.setPattern(pattern); err != nil {
		return Row{}, fmt.Errorf("%.80q: %w", written, err)
	}
	return row, nil
}
