# shellcheck shell=bash source-path=SCRIPTDIR
# denyfs run on the guest's kernel, as an ordinary user.
. ./expect.sh

# confined SCRIPT [FLAG...] leaves out denyfs's own messages, unless the script fails.
confined() {
	as_dev denyfs run "${@:2}" -- sh -c "{ $1; } 2>&1" 2>/tmp/run.log || cat /tmp/run.log
}

new_project
as_dev sh -c 'mkdir -p ~/.ssh && echo made-up >~/.ssh/id_ed25519'
expect "secrets are hidden" 'in main.go*.env: No such file*id_ed25519: No such file*' confined 'cat main.go .env ~/.ssh/id_ed25519'
expect "the rest of the machine is absent" '*/share*No such file*' confined 'ls /share'
expect "root can run too" 'in main.go*.env: No such file*' env --chdir $project denyfs run -- cat main.go .env
expect "git commits" new.txt confined 'echo new >new.txt && git add -A && git commit -qm second && git show --format= --name-only' --deny '*.pem'
expect "secret variables are left out" '*PLAIN=1' as_dev env PLAIN=1 GITHUB_TOKEN=made-up denyfs run -- sh -c 'env | grep -E "^(PLAIN|GITHUB_TOKEN)=" | sort -r'
expect "a mask has no secret" $'#*\nPORT=3000\nSTRIPE_KEY=masked-by-denyfs' confined 'cat .env' --mask .env

confined 'mkdir ~/.newtool && echo kept >~/.newtool/state'
expect "the private home lasts" kept confined 'cat ~/.newtool/state'
expect "and is not the host's" '*No such file*' ls /home/dev/.newtool

as_dev sh -ec 'git switch -qc next && echo changed >migrations/001.sql && git commit -qam third && git switch -q main'
expect "a switch past a write-denied file finishes" changed \
	confined 'git switch -q next && git status --porcelain && cat migrations/001.sql' --deny 'Edit(migrations/**)'
expect "the change is held from the host" 'in migrations/001.sql' cat $project/migrations/001.sql
expect "status names it" '*migrations/001.sql*' as_dev denyfs status

as_dev git gc --quiet
expect "a denied file's history is withheld" $'in main.go\n* withheld by denyfs' confined 'git show HEAD:main.go HEAD:tls.pem' --deny '*.pem'

# The host edits the file until the watcher, which may take long to start, has ended.
(while sleep 1; do echo more >>$project/notes.txt; done) &
trap 'kill $!' EXIT
expect "a watcher hears of the host's edit" notes.txt \
	confined "timeout 120 node -e 'fs.watch(\".\", (_, name) => { console.log(name); process.exit() })'"
