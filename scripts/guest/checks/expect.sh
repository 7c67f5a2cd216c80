# shellcheck shell=bash
# What the checks share: a project, a way to state what must hold, and what must hold of any container.
# A check ends at the first command that fails.
set -eEuo pipefail
trap 'echo "FAILED: $BASH_COMMAND"' ERR

project=/srv/shop
rules=/etc/denyfs/rules/rules.json
export HOME=/root

# expect WHAT OUTPUT COMMAND... fails unless the command's output, errors included, matches the pattern OUTPUT.
expect() {
	local what=$1 want=$2 got
	shift 2
	got=$("$@" 2>&1) || true
	# shellcheck disable=SC2053 # It is a pattern.
	if [[ $got != $want ]]; then
		printf 'FAILED: %s\n  want: %s\n  got:  %s\n' "$what" "$want" "$got"
		exit 1
	fi
	echo "ok  $what"
}

# await COMMAND... repeats the command until it succeeds, for ten minutes at most.
await() {
	local deadline=$((SECONDS + 600))
	until "$@" >/dev/null 2>&1; do
		[ $SECONDS -lt $deadline ] || { "$@" && return; } || return
		sleep 2
	done
}

# as_dev COMMAND... runs it in the project as the ordinary user, with what a login would give.
as_dev() {
	setpriv --reuid dev --regid dev --init-groups --reset-env env --chdir $project XDG_RUNTIME_DIR=/run/user/1000 "$@"
}

new_project() {
	systemctl start user@1000
	rm -rf $project /home/dev/.local/state/denyfs
	install -d -o dev -g dev $project
	install -D -m 644 /share/checkout/deploy/rules/rules.json $rules
	# shellcheck disable=SC2016 # The inner shell expands it.
	as_dev sh -ec '
		mkdir secrets migrations
		for file in main.go notes.txt migrations/001.sql tls.pem secrets/db.txt; do echo "in $file" >$file; done
		printf "PORT=3000\nSTRIPE_KEY=made-up\n" >.env
		printf ".env\nsecrets\n" >.gitignore
		git init -q -b main
		git config user.name dev
		git config user.email dev@example.com
		git add -A
		git commit -qm first'
}

# attach COMMAND... starts the shell in the container that in_view talks to. One shell
# serves a whole check, since an engine takes many seconds to start each under emulation.
attach() {
	local pipes
	pipes=$(mktemp --directory)
	mkfifo "$pipes/in" "$pipes/out"
	"$@" <"$pipes/in" >"$pipes/out" 2>&1 &
	exec 5>"$pipes/in" 6<"$pipes/out"
}

# in_view SCRIPT runs it in the container's view, and passes on its output and status.
in_view() {
	local line
	echo "(cd /view/workspace && { $1; }) </dev/null 2>&1; echo \"status \$?\"" >&5
	while read -r line <&6; do
		[[ $line != 'status '* ]] || return "${line#status }"
		echo "$line"
	done
	return 1
}

expect_view() {
	expect "denied files are not listed" $'main.go\nmigrations\nnotes.txt' in_view ls
	expect "denied files cannot be read" '*.env: No such file*db.txt: No such file*' in_view 'cat .env secrets/db.txt'
	expect "a write-denied folder refuses" '*Permission denied' in_view 'touch migrations/002.sql'
	expect "the refusal is explained" '*Edit(/migrations/\*\*)*' in_view 'cat .denyfs-refusals'
	expect "git commits only what changed" 'made/new.txt' \
		in_view 'mkdir made && echo new >made/new.txt && git add -A && git commit -qm second && git show --format= --name-only'
	expect "the host's git agrees" $'second\nfirst' as_dev sh -c 'git status --porcelain && git fsck --no-dangling && git log --format=%s'
	expect "all that was made is the user's" '' find $project ! -user dev -o ! -group dev
	expect "git switches past a write-denied file" 'in migrations/001.sql' in_view 'git switch -qc other HEAD~ && git switch -q main && cat migrations/001.sql'
}

# expect_live_rules FILE [PUBLISH] edits the rule file, then passes it to the command PUBLISH.
expect_live_rules() {
	expect "a file is readable before its rule" 'in notes.txt' in_view 'cat notes.txt'
	sed -i 's|"deny": \[|&"Read(notes.txt)", |' "$1"
	"${2:-true}" "$1"
	await in_view '! cat notes.txt'
	expect "a new rule takes hold, and no more" 'in main.go*notes.txt: *' in_view 'cat main.go notes.txt'
}

expect_no_view() {
	expect "with no denyfs, nothing is shown and nothing can be written" '*Read-only file system' in_view 'ls -A | grep . || touch stray'
}

expect_view_again() {
	await in_view 'cat main.go'
	expect "the view is back $1" 'back*.env: No such file*' in_view 'echo back >again.txt && cat again.txt .env'
}

# start_unit shows the project at /mnt/denyfs/shop/workspace, as the manual says to.
start_unit() {
	printf 'SOURCE=%s\nFLAGS=--rules %s\n' $project $rules >/etc/denyfs/shop.conf
	systemctl start denyfs@shop
}

start_docker() {
	systemctl start docker
	docker image inspect debian:stable-slim >/dev/null 2>&1 || docker load --quiet --input /share/debian.tar
}

build_image() {
	start_docker
	docker image inspect denyfs:local >/dev/null 2>&1 && return
	docker load --quiet --input /share/golang.tar
	docker build --quiet --file /share/checkout/deploy/Dockerfile --tag denyfs:local /share/checkout
}
