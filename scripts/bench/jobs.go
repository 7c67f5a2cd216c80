package main

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
)

// prepareJobs makes a small project for each tool that is installed. It downloads from npm, and the jobs then run offline.
const prepareJobs = `
cd "$HOME"
printf '[user]\nname = bench\nemail = bench@example.com\n[gc]\nauto = 0\n' > .gitconfig
mkdir -p web linked wheels/dist crate/src
for project in web linked wheels crate; do git init -q $project; done

npm install --silent --global --prefix ~/.local pnpm@9
echo '{"private": true, "dependencies": {"eslint": "9", "typescript": "5"}}' | tee web/package.json > linked/package.json
echo 'export const rate: number = 20' > web/rate.ts
(cd web; npm install --silent --omit-lockfile-registry-resolved=false)
(cd linked; ~/.local/bin/pnpm install --silent)

cd wheels
mkdir -p parts/parts-1.dist-info
cp -r "$BENCH/tree/net" "$BENCH/tree/go" parts
printf 'Metadata-Version: 2.1\nName: parts\nVersion: 1\n' > parts/parts-1.dist-info/METADATA
printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' > parts/parts-1.dist-info/WHEEL
: > parts/parts-1.dist-info/RECORD
(cd parts; /usr/bin/python3 -m zipfile -c ../dist/parts-1-py3-none-any.whl *)
rm -r parts

cd ../crate
printf '[package]\nname = "sum"\nversion = "0.1.0"\nedition = "2021"\n' > Cargo.toml
echo 'fn main() { println!("{}", (1..9).sum::<u32>()) }' > src/main.rs

cd ..
for project in sources guarded; do git clone -q "$BENCH/tree" $project; git -C $project gc -q; done
(cd sources; git switch -qc fewer; git rm -rq go net os; git commit -qm fewer; git switch -q -)
cd guarded
mkdir secrets
echo 'made-up password' > secrets/db.txt
echo 'API_KEY=made-up' > .env
echo .env >> .gitignore
echo '{"permissions": {"deny": ["Read(secrets/**)"], "mask": ["Read(.env)"]}}' > .denyfs.json
git add -A; git commit -qm rules
git switch -qc other; echo 'another' > secrets/db.txt; git commit -qam other; git switch -q -`

// A job is a whole command, from the start of its sandbox to the end.
var jobs = []workload{
	{name: "npm-ci", tool: "npm", project: "web", script: `npm ci --offline --silent --no-audit --no-fund`},
	{name: "tsc", tool: "npm", project: "web", script: `npx tsc --noEmit --skipLibCheck rate.ts`},
	{name: "pnpm", tool: "npm", project: "linked", script: `rm -rf node_modules; ~/.local/bin/pnpm install --offline --silent`},
	{name: "uv", tool: "uv", project: "wheels", script: `rm -rf .venv; uv venv -q -p /usr/bin/python3; uv pip install -q --offline dist/*.whl`},
	{name: "cargo", tool: "cargo", project: "crate", script: `rm -rf target; cargo build -q --offline`},
	{name: "go-build", tool: "go", project: "sources", script: `cd hello; echo "package main; const stamp = 1$(date +%N)" > stamp.go; go build -o hello .; rm hello stamp.go`},
	{name: "git-switch", tool: "git", project: "sources", script: `git switch -q fewer; git switch -q -`},
	{name: "search", tool: "rg", project: "sources", script: `git status --porcelain; ` + search},
	{name: "private", tool: "tar", project: "sources", script: `mkdir ~/.unpacked; tar -cf - net os | tar -C ~/.unpacked -xf -; rm -r ~/.unpacked`},
}

// guardedJobs are also timed in a view that is already up.
var guardedJobs = []workload{
	{name: "masked", tool: "cat", project: "guarded", script: `for _ in {1..1000}; do read -r _ < .env; done`},
	{name: "held", tool: "git", project: "guarded", script: `git switch -q other; git switch -q -`},
	{name: "withheld", tool: "git", project: "guarded", script: `git log -p -- net | cksum`},
}

// reportJobs compares denyfs run with a sandbox of bind mounts, which judges nothing and so is the floor.
func reportJobs(folder string) {
	guarded := folder + "/home/guarded"
	if _, err := os.Stat(guarded); err != nil {
		shell(folder, prepareJobs)
	}
	var possible []workload
	for _, j := range slices.Concat(jobs, guardedJobs) {
		if exec.Command(j.tool, "--version").Run() == nil || exec.Command(j.tool, "version").Run() == nil {
			possible = append(possible, j)
		} else {
			fmt.Printf("%s is left out: install %s.\n", j.name, j.tool)
		}
	}
	disk := &place{name: "disk", dir: guarded}
	table(possible, disk, disk,
		&place{name: "run", dir: guarded, eachTime: "denyfs run --"},
		&place{name: "bwrap", dir: guarded, eachTime: `bwrap --ro-bind / / --bind "$HOME" "$HOME" --dev /dev --proc /proc --tmpfs /tmp --unshare-pid`})
	point := folder + "/mounts/guarded"
	table(guardedJobs, disk, disk,
		&place{name: "mount", dir: point, server: append(slices.Clone(denyfs), guarded, point)},
		&place{name: "run", dir: guarded, wrapper: []string{"denyfs", "run", "--"}})
}
