package test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"
)

// inotifywait prints one line for each change in the paths that follow it, and says when it is ready.
var inotifywait = []string{"sh", "-c", `exec inotifywait -m --format '%e %w%f' -e modify,attrib,close_write,move,create,delete,delete_self,move_self "$@" 2>&1`, "-"}

// listener has the lines that a watcher has printed, such as "MODIFY a" and "CREATE,ISDIR d/e".
type listener struct {
	*world
	mu    sync.Mutex
	lines []string
}

// follow collects a program's output.
func (w *world) follow(output io.Reader) *listener {
	l := &listener{world: w}
	go func() {
		for lines := bufio.NewScanner(output); lines.Scan(); {
			l.mu.Lock()
			l.lines = append(l.lines, strings.NewReplacer(" ./", " ", ",CLOSE ./", " ", ",CLOSE ", " ").Replace(lines.Text()))
			l.mu.Unlock()
		}
	}()
	return l
}

// followCommand starts a program in dir, and collects its output.
func (w *world) followCommand(dir string, argv ...string) *listener {
	w.Helper()
	command := exec.Command("env", append([]string{"-C", dir, "--"}, argv...)...)
	output, err := command.StdoutPipe()
	w.must(err)
	command.Stderr = command.Stdout
	w.start(command)
	return w.follow(output)
}

// listen watches in the folder dir, with inotifywait's arguments, of which one must cover the name "mark".
func (w *world) listen(dir string, args ...string) *listener {
	w.Helper()
	return w.followCommand(dir, slices.Concat(inotifywait, args)...).ready()
}

// ready waits until the watcher hears the host, and drops what it has printed.
func (l *listener) ready() *listener {
	l.Helper()
	l.await("Watches established.")
	l.eventually("the watcher hears the host", func() bool {
		l.put(l.src+"/mark", "")
		time.Sleep(20 * time.Millisecond)
		return slices.ContainsFunc(l.heard(), func(line string) bool { return strings.HasSuffix(line, " mark") })
	})
	l.settle()
	return l
}

func (l *listener) heard() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.lines)
}

// await waits for each of these lines.
func (l *listener) await(wanted ...string) {
	l.Helper()
	missing := map[string]bool{}
	for _, line := range wanted {
		missing[line] = true
	}
	for deadline := time.Now().Add(patience); len(missing) > 0; time.Sleep(5 * time.Millisecond) {
		heard := l.heard()
		for _, line := range heard {
			delete(missing, line)
		}
		if time.Now().After(deadline) {
			l.Fatalf("%d lines never came: %.300s\nthe last were: %q", len(missing), fmt.Sprint(missing), heard[max(0, len(heard)-30):])
		}
	}
}

// settle waits until all that the host has done so far has been told, and takes the lines.
func (l *listener) settle() []string {
	l.Helper()
	for range 2 { // Edits are told after the changes of names that came with them.
		name := fmt.Sprint("mark", time.Now().UnixNano())
		l.must(os.Symlink("-", l.src+"/"+name))
		l.await("CREATE " + name)
		l.must(os.Remove(l.src + "/" + name))
		l.await("DELETE " + name)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	lines := slices.DeleteFunc(l.lines, func(line string) bool { return strings.Contains(line, " mark") })
	l.lines = nil
	return lines
}

// hears runs a script on the host, and waits for each of these lines.
func (l *listener) hears(script string, wanted ...string) {
	l.Helper()
	l.sh(l.src, script)
	l.await(wanted...)
	l.settle()
}
