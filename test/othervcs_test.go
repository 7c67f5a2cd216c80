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
