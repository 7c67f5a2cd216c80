package test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

// toolsVar names a folder whose node_modules has the real watchers. scripts/evidence fills one.
const toolsVar = "DENYFS_TEST_WATCHERS"

// says waits until a line has these words in it.
func (l *listener) says(words string) {
	l.Helper()
	for deadline := time.Now().Add(3 * patience); !strings.Contains(strings.Join(l.heard(), "\n"), words); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			l.Fatalf("%q never came, in %q", words, l.heard())
		}
	}
}

// answers checks that a watcher says these words after a script on the host.
func (l *listener) answers(script, words string) {
	l.Helper()
	time.Sleep(time.Second) // Some set their watches after their first output, and some ignore a change that follows another.
	began := time.Now()
	l.sh(l.src, script)
	l.says(words)
	l.Logf("%q: %v", script, time.Since(began).Round(time.Millisecond))
}

// realWatchers each start a tool in the view, and change its files on the host: in place, by rename, and in new folders.
var realWatchers = map[string]func(w *world, start func(argv ...string) *listener){
	"vite": func(w *world, start func(...string) *listener) {
		free, err := net.Listen("tcp", "127.0.0.1:0")
		w.must(err)
		w.must(free.Close())
		_, port, _ := net.SplitHostPort(free.Addr().String())
		w.put(w.src+"/app/main.js", "export default 'first'")
		start("node_modules/.bin/vite", "--host", "127.0.0.1", "--port", port, "--strictPort").says("ready in")
		serves := func(words string) {
			w.eventually("Vite serves "+words, func() bool {
				answer, err := http.Get("http://127.0.0.1:" + port + "/app/main.js")
				w.must(err)
				defer answer.Body.Close()
				body, _ := io.ReadAll(answer.Body)
				return strings.Contains(string(body), words)
			})
			time.Sleep(time.Second)
		}
		serves("first")
		w.put(w.src+"/app/main.js", "export default 'second'")
		serves("second")
		w.must(saveByRename(w.src+"/app/main.js", "export default 'third'"))
		serves("third")
	},
	"tsc": func(w *world, start func(...string) *listener) {
		w.put(w.src+"/tsconfig.json", `{"compilerOptions": {"noEmit": true, "types": [], "lib": ["es5"]}, "include": ["app"]}`)
		w.put(w.src+"/app/a.ts", "export {}")
		l := start("node_modules/.bin/tsc", "-w")
		l.says("Found 0 errors")
		l.answers("echo second > app/a.ts", "name 'second'")
		l.answers("echo third > t; mv t app/a.ts", "name 'third'")
		l.answers("mkdir -p app/x/y; echo fourth > app/x/y/b.ts", "name 'fourth'")
	},
	"jest": func(w *world, start func(...string) *listener) {
		w.put(w.src+"/app/a.test.js", "test('first', () => {})")
		w.sh(w.src, "git init -q; echo node_modules > .gitignore")
		// It ends when its input does.
		l := start("sh", "-c", "sleep 300 | node_modules/.bin/jest --watch --verbose --runInBand --no-watchman")
		l.says("Ran all test suites")
		l.answers(`echo "test('second', () => {})" > app/a.test.js`, "second")
		l.answers(`echo "test('third', () => {})" > t; mv t app/a.test.js`, "third")
		l.answers(`mkdir -p app/x/y; echo "test('fourth', () => {})" > app/x/y/b.test.js`, "fourth")
	},
	"nodemon": func(w *world, start func(...string) *listener) {
		w.put(w.src+"/app/main.js", "console.log('first')")
		l := start("node_modules/.bin/nodemon", "app/main.js")
		l.says("first")
		l.answers(`echo "console.log('second')" > app/main.js`, "second")
		l.answers(`echo "console.log('third')" > t; mv t app/main.js`, "third")
		l.answers(`echo "console.log('fourth')" > app/main.js`, "fourth")
	},
	"parcel": func(w *world, start func(...string) *listener) {
		w.files("app/a", "app/b")
		l := start("node", "-e", `require('@parcel/watcher').subscribe('app', (_, all) => all.forEach(e => console.log(e.type, e.path.split('/app/')[1])),
			{backend: 'inotify'}).then(() => console.log('ready'))`)
		l.says("ready")
		l.answers("echo x > app/a", "update a")
		l.answers("rm app/b", "delete b")
		l.answers("mkdir -p app/x/y/z; echo x > app/x/y/z/f", "create x/y/z/f")
		l.answers("echo x >> app/x/y/z/f", "update x/y/z/f")
	},
	"fsnotify": func(w *world, start func(...string) *listener) {
		w.files("app/a", "app/b")
		l := start("node_modules/.bin/fsnotify", "watch", "app")
		l.says("ready")
		event := func(kind, name string) string { return fmt.Sprintf("%-13s %q", kind, "app/"+name) }
		l.answers("echo x >> app/a", event("WRITE", "a"))
		l.answers("mv app/a app/c", event("CREATE", "c")+` ← "app/a"`)
		l.answers("rm app/b", event("REMOVE", "b"))
	},
}

func TestRealWatchers(t *testing.T) {
	tools := os.Getenv(toolsVar)
	if tools == "" {
		t.Skip("`scripts/evidence watchers` installs the tools and runs this")
	}
	for name, try := range realWatchers {
		for _, way := range []string{"mount", "run"} {
			t.Run(name+"-"+way, func(t *testing.T) {
				each(t, func(w *world) {
					w.sh(w.src, "cp -r '"+tools+"/node_modules' .; echo {} > package.json")
					try(w, func(argv ...string) *listener {
						if way == "run" {
							return w.followCommand(w.src, slices.Concat([]string{"denyfs", "run", "--"}, argv)...)
						}
						w.mount()
						return w.followCommand(w.mnt, argv...)
					})
				})
			})
		}
	}
}
