package tokens

import "strings"

// harmlessNpmSettings are those of npm and pnpm that hold no credential, and lead to nothing in the home that the view lacks.
var harmlessNpmSettings = strings.Fields(strings.Join([]string{
	// What may run, and what may be installed.
	`ignore-scripts ignore-dep-scripts ignore-pnpmfile foreground-scripts allow-git allow-remote allow-file allow-directory allow-scripts
		strict-allow-scripts strict-dep-builds enable-pre-post-scripts before min-release-age min-release-age-exclude minimum-release-age
		minimum-release-age-exclude trust-policy block-exotic-subdeps engine-strict audit audit-level verify-store-integrity`,
	// Where packages come from, and go to.
	`registry scope replace-registry-host omit-lockfile-registry-resolved proxy http-proxy https-proxy noproxy no-proxy strict-ssl ca cafile
		offline prefer-offline prefer-online maxsockets network-concurrency fetch-retries fetch-retry-factor fetch-retry-mintimeout
		fetch-retry-maxtimeout fetch-timeout always-auth access tag provenance dry-run disturl`,
	// How dependencies are resolved and saved.
	`save save-exact save-prefix save-dev save-prod save-optional save-peer save-workspace-protocol package-lock lockfile lockfile-version
		format-package-lock frozen-lockfile prefer-frozen-lockfile legacy-peer-deps strict-peer-deps strict-peer-dependencies
		auto-install-peers prefer-dedupe dedupe-peer-dependents resolution-mode install-strategy install-links bin-links include omit
		node-linker hoist hoist-pattern public-hoist-pattern shamefully-hoist link-workspace-packages package-manager-strict`,
	// What is printed.
	`fund loglevel progress color unicode update-notifier depth long timing`,
	// What npm init and npm version write.
	`init-author-name init-author-email init-author-url init-license init-version init-type init-private git-tag-version sign-git-tag
		sign-git-commit tag-version-prefix commit-hooks`,
}, " "))
