package main

// prepare builds denyfs, and a repository from the Go distribution's sources with nothing in it that a built-in row hides.
const prepare = `
CGO_ENABLED=0 go build -o "$BENCH/bin/denyfs" ./cmd/denyfs
cp "$SELF" "$BENCH/bench"
goroot=$(go env GOROOT)
cd "$BENCH"
chmod 755 . bench bin bin/denyfs
mkdir archive dev home mounts
cp -rL "$goroot/src" tree
chmod -R u+w tree
find tree -name '.env*' -delete
tar -C tree -cf archive/sources.tar go internal/types net os

seq -f 'line %g is still TODO' 2000 > package
truncate -s 40000 package
for n in $(seq 2500); do
	mkdir -p "plain/node_modules/$n"
	split -b 2000 package "plain/node_modules/$n/"
done
mkdir linked
cp -r plain/node_modules store
cp -al store linked/node_modules

cd tree
mkdir hello
printf 'module hello\n\ngo 1.22\n' > hello/go.mod
printf 'package main\n\nimport "fmt"\n\nfunc main() { fmt.Println(stamp) }\n' > hello/main.go
head -c 512M /dev/urandom > large.bin
echo '*.bin' > .gitignore
git init -q
git add -A
git -c user.name=bench -c user.email=bench@example.com -c gc.auto=0 commit -qm sources`

// refresh brings git's index up to date with the files' owner, and warms the build cache.
const refresh = `
sleep 1; git status >/dev/null
cd hello; echo 'package main; const stamp = 0' > stamp.go; go build -o /dev/null .; rm stamp.go
sync`

type workload struct {
	name, script string
	// fresh has the mounts made anew before each round.
	fresh bool
	// warm has each place do the work once before it is timed there, and not the disk.
	warm bool
	// project is the folder in which a job starts. It lies beside the place's own.
	project string
	// tool must answer --version, or the job is left out.
	tool string
}

const search = `rg -j2 --no-messages -c TODO . | sort | cksum`

const walk = `find . -name .git -prune -o -type f -size +0 -print | wc -l`

// linkWorkloads run on 50,000 hard links into a store, as pnpm makes them, and on plain copies of those.
var linkWorkloads = []workload{
	{name: "first-grep", script: search, fresh: true},
	{name: "grep", script: search},
	{name: "first-walk", script: walk, fresh: true},
	{name: "walk", script: walk},
}

var workloads = []workload{
	{name: "first-grep", script: search, fresh: true},
	{name: "git-status", script: `git --no-optional-locks -c core.checkStat=minimal status --porcelain | cksum`},
	{name: "walk", script: walk},
	{name: "grep", script: search},
	{name: "build", script: `cd hello; echo "package main; const stamp = 1$(date +%N)" > stamp.go; go build -o hello .; rm hello stamp.go`},
	{name: "untar-rm", script: `mkdir new; tar -C new --no-same-owner -xf "$BENCH/archive/sources.tar"; rm -r new`},
	{name: "read-big", script: `dd if=large.bin of=/dev/null bs=1M status=none`},
	{name: "write-big", script: `dd if=/dev/zero of=new.bin bs=128k count=2048 status=none; rm new.bin`},
}

// These mount a source at a folder, and stay in the foreground.
var (
	denyfs   = []string{"denyfs", "mount"}
	bindfs   = []string{"bindfs", "-f", "--no-allow-other"}
	mergerfs = []string{"mergerfs", "-f", "-o", "cache.files=auto-full"}
)
