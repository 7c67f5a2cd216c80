package test

import (
	"os"
	"testing"
)

// Debian 12 has no jj, so this takes the lock as jj does before each snapshot.
func TestJujutsuRecordsNoDeniedFileAsDeleted(t *testing.T) {
	each(t, func(w *world) {
		const lock = "/.jj/working_copy/working_copy.lock"
		w.files("tracks/key.pem", "plain/main.go")
		for _, repository := range []string{"/tracks", "/plain"} {
			w.gitCommitAll(w.src + repository)
			w.sh(w.src+repository, "mkdir -p .jj/working_copy")
		}
		w.files("plain/key.pem")
		w.mount("--deny", "*.pem")
		w.must(os.WriteFile(w.mnt+"/plain"+lock, nil, 0o644))
		w.refused("taking the lock", os.WriteFile(w.mnt+"/tracks"+lock, nil, 0o644))
		w.contains(w.read(w.mnt+"/.denyfs-refusals"), "jj would record `"+w.src+"/tracks/key.pem` as deleted")
	})
}

func TestJujutsuWithoutGitRecordsNoDeniedFileAsDeleted(t *testing.T) {
	each(t, func(w *world) {
		const lock = "/.jj/working_copy/working_copy.lock"
		state := w.read("../internal/othervcs/testdata/tree_state")
		for _, repository := range []string{"/tracks", "/plain"} {
			w.put(w.src+repository+"/.jj/working_copy/tree_state", state)
		}
		w.files("tracks/secrets/db.txt", "plain/secrets/other.txt")
		w.mount("--deny", "Read(/tracks/secrets)", "--deny", "other.txt")
		w.must(os.WriteFile(w.mnt+"/plain"+lock, nil, 0o644))
		w.refused("taking the lock", os.WriteFile(w.mnt+"/tracks"+lock, nil, 0o644))
		w.contains(w.read(w.mnt+"/.denyfs-refusals"), "jj would record `"+w.src+"/tracks/secrets/db.txt` as deleted")
	})
}

func TestMercurialRecordsNoDeniedFileAsDeletedOrMasked(t *testing.T) {
	each(t, func(w *world) {
		const user = "export HGUSER=test\n"
		w.files("tracks/key.pem", "tracks/main.go", "plain/main.go", "plain/gone.go")
		w.put(w.src+"/masked/app.json", `{"password": "hunter2hunter2"}`)
		w.sh(w.src, user+"for repository in tracks plain masked; do hg init $repository; hg --cwd $repository commit -qAm first; done")
		w.files("plain/key.pem")
		w.mount("--deny", "*.pem", "--mask", "app.json")

		got := w.sh(w.mnt+"/tracks", user+`echo more >> main.go
			for command in addremove "commit -Am all" "remove --after key.pem"; do hg $command > /dev/null 2>&1 || echo refused; done
			hg commit -m "A change"; hg files -r .`)
		w.equal("with a hidden file", got, "refused\nrefused\nrefused\nkey.pem\nmain.go\n")
		w.equal("with none", w.sh(w.mnt+"/plain", user+"rm gone.go; hg commit -qAm all; hg files -r ."), "main.go\n")
		w.equal("with a mask", w.sh(w.mnt+"/masked", user+"hg commit -m mask 2> /dev/null || echo refused"), "refused\n")
		w.contains(w.read(w.mnt+"/.denyfs-refusals"), "hg would record `"+w.src+"/tracks/key.pem` as deleted", "app.json` as it reads here")
	})
}
