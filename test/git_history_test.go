package test

import (
	"bytes"
	"compress/flate"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// gitKey prints a version of a secret file. It is long enough to be stored as a delta, and no delta can copy its secret.
const gitKey = `key() { seq 1000 1300; echo "$1 ` + secret + ` $1"; }` + "\n"

// gitPast leaves a version of a secret in a pack, a delta, an amended commit, a stash and a blob that nothing names.
// docs/db is allowed, and is stored as a delta on one of them.
const gitPast = gitKey + `
	mkdir secrets docs; seq 200 > main.go; key a > secrets/db; git add -A; git commit -qm a
	key b > secrets/db; seq 1000 1299 > docs/db; git add -A; git commit -qm b
	git branch side; git repack -adfqb; git multi-pack-index write
	key c > secrets/gone; git add -A; git commit -qm oops; git rm -q secrets/gone; git commit -q --amend --allow-empty -m amended
	key d > secrets/unstaged; git add -A; git reset -q; rm secrets/unstaged
	key e > secrets/db; git stash -q
	`

var denySecrets = []string{"--deny", "Read(secrets/**)"}

// holdsSecret searches some bytes, and every zlib stream that starts in them.
func holdsSecret(data []byte) bool {
	inflater := flate.NewReader(nil)
	for rest, found := data, true; found; _, rest, found = bytes.Cut(rest, []byte{0x78}) {
		_ = inflater.(flate.Resetter).Reset(bytes.NewReader(rest[min(1, len(rest)):]), nil)
		if text, _ := io.ReadAll(io.LimitReader(inflater, 1<<20)); bytes.Contains(text, []byte(secret)) {
			return true
		}
	}
	return bytes.Contains(data, []byte(secret))
}

// secretsUnder returns the files below a folder of one tree that hold the secret, of those that it or another lists.
func secretsUnder(tree, other, folder string) (found []string) {
	for _, listing := range []string{tree, other} {
		_ = fs.WalkDir(os.DirFS(listing), folder, func(name string, _ fs.DirEntry, _ error) error {
			if data, _ := os.ReadFile(filepath.Join(tree, name)); holdsSecret(data) {
				found = append(found, name)
			}
			return nil
		})
	}
	return found
}

// nothingComesOutOf checks a folder that has the secret on the host.
func (w *world) nothingComesOutOf(folder string) {
	w.Helper()
	if secretsUnder(w.src, w.src, folder) == nil {
		w.Fatalf("the host has nothing to find in %s", folder)
	}
	if found := secretsUnder(w.mnt, w.src, folder); found != nil {
		w.Errorf("the secret can be read in %q", found)
	}
}

// withheld checks that a blob reads as its placeholder in a repository of the view.
func (w *world) withheld(repository, name string) {
	w.Helper()
	id := strings.TrimSpace(w.sh(filepath.Join(w.src, repository), "git rev-parse "+name))
	w.equal(name, w.sh(filepath.Join(w.mnt, repository), "git show "+name), id+" withheld by denyfs\n")
}

// unharmed returns a check that the host's repository is sound, has lost no object and has stored no placeholder.
func (w *world) unharmed() (check func()) {
	const list = "git cat-file --batch-all-objects --batch-check"
	before := w.sh(w.src, list)
	return func() {
		w.Helper()
		w.sh(w.src, "git fsck --full")
		w.contains(w.sh(w.src, list), strings.Split(before, "\n")...)
		if strings.Contains(w.sh(w.src, "git cat-file --batch-all-objects --batch"), "withheld by denyfs") {
			w.Error("the host has a placeholder as a blob")
		}
	}
}

// attempt runs a script in the view that may fail, and must not print the secret.
func (w *world) attempt(script string) outcome {
	w.Helper()
	done := w.exec(w.mnt, "bash", "-ec", script)
	if strings.Contains(done.stdout+done.stderr, secret) {
		w.Errorf("the secret came out of: %s", script)
	}
	return done
}

// needsTheHost checks that a script fails in the view, and that a sentence says where it would work.
func (w *world) needsTheHost(script string) {
	w.Helper()
	before := w.read(w.mnt + "/.denyfs-refusals")
	if done := w.attempt(script); done.status == 0 {
		w.Errorf("it succeeded: %s", script)
	} else if after := w.read(w.mnt + "/.denyfs-refusals"); after == before || !strings.Contains(after, "on the host") {
		w.Errorf("nothing explains why it failed: %s\n%s%s", script, done.stderr, after)
	}
}

const gitEveryday = `
	echo mine >> main.go; git diff; git stash -q; git stash pop -q; git add -A; git commit -qm mine
	git log -p --all; git blame main.go; git grep -e 1299 -e canary HEAD
	git switch -qc topic side; echo topic > topic; git add -A; git commit -qm topic; git rebase -q main
	git switch -q main; git merge -q topic`

func TestHistoryIsWithheldInEveryFormat(t *testing.T) {
	formats := map[string]string{"sha1": "", "sha256": "--object-format=sha256"}
	if os.Getenv("DENYFS_TEST_GIT") != "" { // Debian's is too old.
		formats["reftable"] = "--ref-format=reftable"
	}
	for name, options := range formats {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			each(t, func(w *world) {
				w.sh(w.src, "git init -q -b main "+options+";"+gitPast+"key f > secrets/staged; git add -A")
				check := w.unharmed()
				// The second start reads what the first has kept.
				for range 2 {
					w.mount(denySecrets...)
					w.nothingComesOutOf(".git")
					for _, name := range []string{"HEAD:secrets/db", "side~:secrets/db", "stash:secrets/db", ":secrets/staged"} {
						w.withheld(".", name)
					}
					const rest = "git log --all --format='%H %T %h %s'; git show HEAD:docs/db"
					w.equal("the rest", w.sh(w.mnt, rest), w.sh(w.src, rest))
					w.unmount()
				}
				w.mount(denySecrets...)
				w.sh(w.mnt, "git commit -qm staged; git branch -f side")
				if done := w.attempt(gitEveryday); done.status != 0 || done.stderr != "" {
					w.Errorf("status %d from everyday git: %s", done.status, done.stderr)
				}
				check()
			})
		})
	}
}

func TestHistoryFollowsTheHostAndTheRules(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.src, "git init -q -b main;"+gitPast+"echo '{}' > .denyfs.json")
		w.mount()
		w.contains(w.sh(w.mnt, "git show HEAD:secrets/db"), secret)
		w.put(w.src+"/.denyfs.json", `{"permissions": {"deny": ["Read(secrets/**)"]}}`)
		w.eventually("the rule holds", func() bool { return !w.readable("secrets/db") })
		w.withheld(".", "HEAD:secrets/db")
		for i, step := range []string{"git add secrets", "git commit -qam next; git gc -q", "git commit -qam last; git gc -q --prune=now"} {
			w.sh(w.src, fmt.Sprintf("%s key %d > secrets/db; %s", gitKey, i, step))
			w.withheld(".", ":secrets/db")
			w.nothingComesOutOf(".git")
			w.equal("an allowed delta", w.sh(w.mnt, "git show HEAD:docs/db"), w.read(w.src+"/docs/db"))
		}
		w.put(w.src+"/.denyfs.json", `{}`)
		w.eventually("the rule is gone", func() bool { return w.readable("secrets/db") })
		w.contains(w.sh(w.mnt, "git show HEAD:secrets/db"), secret)
	})
}

func TestHistoryGivesNothingToWhatTheViewWrites(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.src, "git init -q -b main;"+gitPast)
		unnamed := strings.TrimSpace(w.sh(w.src, gitKey+"key d | git hash-object --stdin"))
		w.mount(denySecrets...)
		w.attempt(`git update-index --add --cacheinfo 100644,$(git rev-parse HEAD:secrets/db),one --cacheinfo 100644,` + unnamed + `,two
			git update-ref refs/heads/named $(git commit-tree -m named $(git write-tree --missing-ok)); git show named:one named:two`)
		for _, script := range []string{
			"mv .git/objects copy", "mv .git/objects/pack copy", "ln .git/objects/pack/*.pack copy", "cp -r .git copy", "git clone -q . copy",
			"mv .git/HEAD .git/refs docs; mv .git copy",
		} {
			w.attempt("rm -rf copy; " + script)
			if found := secretsUnder(w.mnt, w.src, "."); found != nil {
				w.Errorf("after %q, the secret can be read in %q", script, found)
			}
		}
		w.unmount()
		w.mount(denySecrets...)
		w.nothingComesOutOf(".")
	})
}

func TestHistoryNeverHarmsTheHost(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.src, "git init -q -b main;"+gitPast+`git config gc.autoPackLimit 1; git config gc.autoDetach false; git repack -q
			git switch -q side; key g > secrets/db; git commit -qam g; git switch -q main; key h > secrets/db; git commit -qam h
			git init -q --bare ../empty.git`)
		check, state := w.unharmed(), "ls .git .git/objects/pack | grep -v ORIG_HEAD; git status --porcelain; git for-each-ref refs/heads/side"
		before := w.sh(w.src, state)
		w.mount(denySecrets...)
		w.equal("the noise of automatic upkeep", w.sh(w.mnt, "git commit -q --allow-empty -m next 2>&1"), "")
		for _, script := range []string{
			"git gc --prune=now", "git repack -adf", "git multi-pack-index write", "git update-server-info", "git merge --no-edit side", "git push ../empty.git main",
			"git show HEAD:secrets/db | git hash-object -w --stdin", "git bundle create ../bundle main", "rm -r .git/objects/pack",
			"git show HEAD:secrets/db > ../text; git -c core.bigFileThreshold=1 hash-object -w ../text",
		} {
			w.needsTheHost(script)
		}
		w.attempt("git prune; git prune-packed; git maintenance run --task=loose-objects --task=incremental-repack")
		w.equal("the host's state", w.sh(w.src, "git clean -qfx; find .git/objects/pack -name 'pack-*.pack' -newer ../text -delete; "+state), before)
		check()
	})
}

func TestHistoryThroughAFetch(t *testing.T) {
	for name, unpackLimit := range map[string]int{"loose": 100, "packed": 1} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			each(t, func(w *world) {
				w.sh(w.src, "git init -q -b main;"+gitPast+fmt.Sprintf(`git config fetch.unpackLimit %d
					git clone -q --no-local . ../peer; git remote add origin ../peer; cd ../peer
					for i in x y; do key $i | tac > secrets/new; git add -A; git commit -qm $i; done`, unpackLimit))
				check := w.unharmed()
				w.mount(denySecrets...)
				w.sh(w.mnt, "git fetch -q")
				w.withheld(".", "origin/main:secrets/new")
				w.sh(w.tmp+"/peer", gitKey+"key z > secrets/db; git commit -qam z")
				w.needsTheHost("git fetch -q")
				w.nothingComesOutOf(".git")
				check()
			})
		})
	}
}

func TestHistoryOfOtherLayouts(t *testing.T) {
	const origin = "git init -q -b main ../origin; cd ../origin;" + gitPast + "git config uploadpack.allowFilter true; cd - >/dev/null\n"
	const url = " file://$PWD/../origin "
	for name, layout := range map[string]struct{ script, repository string }{
		"shallow":   {"git clone -q --depth 1" + url + ".", "."},
		"blobless":  {"git clone -q --filter=blob:none" + url + ".", "."},
		"treeless":  {"git clone -q --filter=tree:0" + url + ".", "."},
		"nested":    {"git clone -q ../origin deep/down", "deep/down"},
		"bare":      {"git clone -q --bare ../origin mirror", "mirror"},
		"submodule": {"git init -q; git -c protocol.file.allow=always submodule -q add" + url + "lib/objects", "lib/objects"},
		"worktree":  {"git clone -q ../origin .; git worktree add -q w; cd w; key w > secrets/db; git commit -qam w", "w"},
		"separate":  {"git clone -q --separate-git-dir ../apart ../origin .; mv ../apart .; echo gitdir: apart > .git", "."},
		"alternate": {"git clone -q ../origin .; mv .git/objects lent; mkdir -p .git/objects/info; echo ../../lent > .git/objects/info/alternates", "."},
		"linked":    {"git clone -q ../origin .; mv .git/objects lent; ln -s ../lent .git/objects", "."},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			each(t, func(w *world) {
				w.sh(w.src, origin+layout.script)
				w.mount(denySecrets...)
				w.nothingComesOutOf(".")
				w.withheld(layout.repository, "HEAD:secrets/db")
				w.equal("an allowed file", w.sh(w.mnt+"/"+layout.repository, "git show HEAD:docs/db"), w.read(w.tmp+"/origin/docs/db"))
				// A partial clone fetches the rest for this.
				w.attempt("cd " + layout.repository + "; git log -p --all")
				w.nothingComesOutOf(".")
			})
		})
	}
}

func TestHistoryThatCannotBeCheckedIsRefused(t *testing.T) {
	for name, c := range map[string]struct{ script, sentence string }{
		"an old index":           {`p=$(echo .git/objects/pack/*.pack); rm ${p%pack}idx; git index-pack --index-version=1 $p`, "not of version 2"},
		"a pack that is cut":     {`chmod +w .git/objects/pack/*.pack; truncate -s -1 .git/objects/pack/*.pack`, "could not be checked"},
		"a link for the packs":   {`mv .git/objects/pack ../pack; ln -s ../../../pack .git/objects/pack`, "symlink"},
		"a store round the view": {`mv .git/objects ../objects; mkdir -p .git/objects/info; echo $PWD/../objects > .git/objects/info/alternates`, "round the view"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			each(t, func(w *world) {
				w.sh(w.src, "git init -q -b main;"+gitPast+c.script)
				w.mount(denySecrets...)
				if w.attempt("git show side:secrets/db").status == 0 || secretsUnder(w.mnt, w.src, ".git") != nil {
					w.Error("the store was read")
				}
				w.contains(w.read(w.mnt+"/.denyfs-refusals"), c.sentence)
			})
		})
	}
}

func TestHistoryBesideTheObjects(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.src, gitKey+`git init -q -b main; git config rerere.enabled true
			lfs() { id=$(sha256sum < $1 | cut -c-64); to=.git/lfs/objects/${id:0:2}/${id:2:2}; mkdir -p $to; cp $1 $to/$id
				printf 'version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %s\n' $id $(wc -c < $to/$id) > $1; }
			mkdir secrets; key a > secrets/db; key l > secrets/large; echo public > large; lfs secrets/large; lfs large; git add -A; git commit -qm a
			git switch -qc side; key b > secrets/db; git commit -qam b; git switch -q main; key c > secrets/db; git commit -qam c
			git merge side || key d > secrets/db; git commit -qam merged
			key e > secrets/lost; git add -A; git reset -q; rm secrets/lost; git fsck --lost-found
			key f > secrets/db; GIT_EDITOR='sed -i 1irotate' git commit -qav; git format-patch -1 --stdout side | git am || true`)
		w.mount(denySecrets...)
		for _, folder := range []string{"lfs", "rr-cache", "lost-found", "COMMIT_EDITMSG", "rebase-apply"} {
			w.nothingComesOutOf(".git/" + folder)
			w.attempt("mv .git/" + folder + " moved; rm -rf moved.old; cat moved || grep -r . moved")
			w.sh(w.src, "rm -rf moved")
		}
	})
}

func TestHistoryLetsAVerboseCommitThrough(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.src, "git init -q -b main;"+gitPast+"key f > secrets/db; GIT_EDITOR='sed -i 1ione' git commit -qav; key g > secrets/db; git add -A")
		w.mount(denySecrets...)
		w.sh(w.mnt, "echo more >> main.go; git add main.go; GIT_EDITOR='sed -i 1itwo' git commit -qv")
		w.equal("messages", w.sh(w.src, "git log -2 --format=%s"), "two\none\n")
	})
}

func TestHistoryCountsABuiltinRowOnceItsFileIsSeen(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.src, gitKey+`git init -q -b main; mkdir app old; key a > app/.env; echo PORT=1 > old/.env; git add -A; git commit -qm env
			git rm -q old/.env; git rm -q --cached app/.env; git commit -qm gone; key b > .env.local; git stash push -qu .env.local`)
		w.mount()
		w.sh(w.mnt, "mv app moved")
		for range 2 {
			w.withheld(".", "HEAD~:app/.env")
			w.withheld(".", "stash^3:.env.local")
			w.equal("a file that was never seen", w.sh(w.mnt, "git show HEAD~:old/.env"), "PORT=1\n")
			w.nothingComesOutOf(".git")
			w.unmount()
			w.mount()
		}
	})
}

func TestHistoryShowsWhatAReadableFileHasToo(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.src, `git init -q -b main; mkdir secrets; echo the same text | tee notes secrets/notes; echo later > secrets/later; touch secrets/.keep
			ln -s the-same-target link; cp -d link secrets; echo {} | tee gone.json secrets/a.json; echo a longer text | tee gone secrets/b; git add -A; git commit -qm a; git gc -q; git rm -q gone*`)
		w.mount(denySecrets...)
		w.equal("shown", w.sh(w.mnt, "git show HEAD:notes HEAD:secrets/.keep HEAD:gone.json HEAD:link"), "the same text\n{}\nthe-same-target")
		w.withheld(".", "HEAD:gone")
		w.withheld(".", "HEAD:secrets/later")
		w.equal("added", w.sh(w.mnt, "echo later > later; git add later; git commit -qm b; git show HEAD:later"), "later\n")
	})
}

func TestHistoryChangesNothingWhereNoPathCounts(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.src, gitKey+`git init -q -b main; mkdir secrets; echo secrets > .gitignore; key a > secrets/db; git add -f secrets; git reset -q
			echo first > f; git add -A; echo second > f; git add -A; git commit -qm a; cp -a . ../copy; mv ../copy nested; echo nested >> .gitignore`)
		w.mount(denySecrets...)
		w.nothingComesOutOf(".git")
		w.equal("staged again", w.sh(w.mnt, "echo first > f; git stash -q; git stash pop -q; cat f"), "first\n")
		w.sh(w.mnt, "git commit -qam b; git gc -q; git gc -q --prune=now; git fsck --full; git clone -q --no-local . ../clone; rm -rf nested/.git")
		w.equal("loose objects", w.sh(w.src, "git fsck --full; git count-objects | cut -d' ' -f1"), "0\n")
	})
}

func TestHistoryOfARepositoryThatTheViewMade(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.tmp, "git init -q -b main origin; cd origin;"+gitPast)
		w.mount(denySecrets...)
		w.sh(w.mnt, "git clone -qn --no-local ../origin made")
		w.withheld("made", "HEAD:secrets/db")
		w.sh(w.src+"/made", "git repack -adqb; echo unnamed | git hash-object -w --stdin")
		w.unmount()
		w.mount(denySecrets...)
		w.sh(w.mnt, "rm -rf made")
		w.equal("left", w.list(w.src), []string(nil))
	})
}

func TestHistoryUnderRun(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.src, "git init -q -b main;"+gitPast+"git worktree add -q ../linked side")
		for _, dir := range []string{w.src, w.tmp + "/linked"} {
			done := w.confined(dir, "set -e; git log -p --all; git commit -q --allow-empty -m next", "--deny", "Read(/secrets/**)")
			w.equal("status", done.status, 0)
			w.contains(done.stdout, "withheld by denyfs")
		}
		w.contains(w.denyfs("run", "--deny", "secrets/**", "--no-builtin", "history", "--", "git", "show", "HEAD:secrets/db").stdout, secret)
	})
}

// git lists the packs only twice, so two repacks can outrun it on any disk. Each read here meets one at most.
func TestHistoryRaceWithTheHostsUpkeep(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.src, "git init -q -b main;"+gitPast)
		want := w.sh(w.src, "git rev-parse HEAD:secrets/db | sed 's/$/ withheld by denyfs/'; git show HEAD:docs/db")
		w.mount(denySecrets...)
		// The allowed file goes from a delta on a withheld one to a whole entry, and back.
		for i, repack := range []string{"gc -q --prune=now", "repack -adfq --window=0", "repack -adfq", "gc -q --prune=now"} {
			upkeep := exec.Command("bash", "-ec", fmt.Sprintf("%s key %d > secrets/db; git commit -qam next; git %s", gitKey, i, repack))
			upkeep.Dir = w.src
			w.start(upkeep)
			for racing := true; racing; racing = !exited(upkeep) {
				if done := w.attempt("git show side:secrets/db side:docs/db"); done.stdout != want {
					w.Errorf("a read failed during git %s: %s", repack, done.stderr)
				}
				if found := secretsUnder(w.mnt, w.src, ".git/objects"); found != nil {
					w.Errorf("the secret can be read in %q", found)
				}
			}
			w.must(upkeep.Wait())
		}
	})
}

// A git that listed the packs before the repack has only its one look for a loose object.
func TestHistoryFindsWhatARepackHasJustBlanked(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.src, "git init -q -b main;"+gitPast+"git repack -adfq --window=0")
		id := strings.TrimSpace(w.sh(w.src, "git rev-parse HEAD:docs/db"))
		w.mount(denySecrets...)
		w.sh(w.mnt, "git show HEAD:docs/db; stat .git/objects/"+id[:2]+" || true")
		w.sh(w.src, "git repack -adfq")
		if _, err := os.ReadFile(filepath.Join(w.mnt, ".git/objects", id[:2], id[2:])); err != nil {
			w.Errorf("git's one look for the loose object would fail: %v", err)
		}
	})
}

func TestHistoryForgetsWhatTheHostHasPruned(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.src, "git init -q -b main;"+gitPast+"git gc -q")
		exists := "git cat-file -e " + w.sh(w.src, "git rev-parse stash:secrets/db")
		w.mount(denySecrets...)
		w.sh(w.mnt, exists+"sleep 0.6;"+exists)
		w.sh(w.src, "git stash drop -q; git gc -q --prune=now")
		w.equal("the status of a look for it", w.attempt(exists).status, 1)
	})
}
