package scratch

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

func sh(t *testing.T, dir, script string) string {
	t.Helper()
	command := exec.Command("sh", "-ec", script)
	command.Dir = dir
	out, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.Join(strings.Fields(string(out)), " ")
}

// The script lays out version 1 of the store, as killed runs left it.
func TestOldEntriesGo(t *testing.T) {
	project := t.TempDir()
	sh(t, project, `mkdir -p outside tmp-1/files tmp-2/files/busy tmp/files; touch outside/f tmp-1/files/old tmp-2/files/busy/f
		printf 'point\0point/in\0link/f\0' > tmp/points; cd tmp/files
		mkdir -p point/in old/locked busy/deep; touch old/locked/f busy/deep/f; chmod 500 old/locked; ln -s ../../outside link`)
	time.Sleep(50 * time.Millisecond) // File times move in ticks.
	limit := time.Now()
	time.Sleep(50 * time.Millisecond)
	sh(t, project, "echo >> tmp/files/busy/deep/f; echo >> tmp-2/files/busy/f; touch -d 2001-01-01 tmp/files/unpacked")
	f, err := Take(project)
	if err != nil {
		t.Fatal(err)
	}
	f.Release(limit.Add(keptFor))
	const want = "outside/f tmp-2/files tmp/files tmp-2/files/busy tmp/files/busy tmp/files/unpacked"
	if got := sh(t, project, "export LC_ALL=C; ls -d */*; ls -d */files/*"); got != want {
		t.Errorf("left %s, want %s", got, want)
	}
	if _, err := os.Stat(project + "/tmp-1"); err == nil {
		t.Error("an emptied spare is left")
	}
}
