package test

import (
	"flag"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// TestModel makes every operation twice: on the source, from the host or through the mount, and on a plain folder.
// A naive judge says which of the mount's must be refused. All others must end as they do in the plain folder.
func TestModel(t *testing.T) {
	each(t, func(w *world) {
		for name, value := range map[string]int{"seed": setting("SEED", 1), "checks": setting("MODELS", 20), "steps": 80, "nofailfile": 1} {
			w.must(flag.Set("rapid."+name, strconv.Itoa(value)))
		}
		var total modelTally
		rapid.Check(w.T, func(t *rapid.T) {
			m := newModel(w, t, &total)
			defer m.close()
			steps := slices.Concat(
				slices.Repeat([]func(*rapid.T){m.throughMount, m.throughMount, m.fromHost}, 4),
				[]func(*rapid.T){m.moveFolder, m.saveFromHost, m.rewriteCached, m.hold, m.useHeld, m.compareView})
			t.Repeat(map[string]func(*rapid.T){"step": func(t *rapid.T) { evenly(t, steps)(t) }})
			m.compareView(t)
		})
		w.Logf("%+v", total)
		if total.Done == 0 || total.Failed == 0 || total.Refused == 0 || total.FromHost == 0 || total.ReadAtOnce == 0 {
			w.Error("one kind of outcome never arose")
		}
	})
}

// modelTally counts what was tried, to show that the test is not idle.
type modelTally struct {
	Done, Failed, Refused, FromHost, ReadAtOnce int
	LongestLag                                  time.Duration
}

type model struct {
	w     *world
	judge naiveJudge
	plain string
	tally *modelTally
	calls int
	held  [][2]*os.File // in the mount and in the plain folder
	// changed is when the host last did something that the view may not show yet, or zero.
	changed time.Time
}

func newModel(w *world, t *rapid.T, tally *modelTally) *model {
	m := &model{w: w, plain: w.tmp + "/plain", tally: tally}
	m.judge = naiveJudge{root: m.plain}
	w.sh(w.tmp, "mkdir -p plain && chmod -R u+w src plain && rm -r src plain && mkdir src plain")
	for range rapid.IntRange(10, 30).Draw(t, "names at the start") {
		m.onHost(t, opNamed(evenly(t, []string{"mkdir", "create"})))
	}
	for range rapid.IntRange(1, 4).Draw(t, "rows") {
		m.judge.rows = append(m.judge.rows, drawRow(t, slices.Sorted(maps.Keys(survey(m.plain, nil)))))
	}
	flags := []string{"--no-discover", "--no-builtin", "all"}
	for _, row := range m.judge.rows {
		flags = append(flags, "--deny", row.String())
	}
	t.Logf("denyfs mount %q", flags)
	w.mount(flags...)
	m.changed = time.Time{}
	if evenly(t, []bool{false, false, false, true}) {
		time.Sleep(1100 * time.Millisecond) // denyfs has the kernel cache only files that have rested for a second
	}
	return m
}

func (m *model) close() {
	for _, pair := range m.held {
		m.w.must(pair[0].Close())
		m.w.must(pair[1].Close())
	}
	m.w.unmount()
}

// evenly picks one of choices. By itself, rapid would favour the first few.
func evenly[T any](t *rapid.T, choices []T) T {
	return choices[rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "choice"), 0)).IntN(len(choices))]
}

// draw picks op's arguments, mostly such that it can succeed.
func (m *model) draw(t *rapid.T, op modelOp) modelCall {
	files := survey(m.plain, nil)
	names, name := slices.Sorted(maps.Keys(files)), rapid.SampledFrom(modelNames)
	pick := func(wanted need) string {
		known := evenly(t, names)
		chance := rapid.IntRange(0, 7).Draw(t, "chance")
		switch {
		case known == ".", chance == 7:
		case wanted != makes, chance >= 5:
			return known
		case files[known].mode.IsRegular():
			known = path.Dir(known)
		}
		return path.Join(known, name.Draw(t, "name"))
	}
	m.calls++
	c := modelCall{
		at:     pick(op.at),
		target: path.Join(rapid.SliceOfN(name, 1, 2).Draw(t, "target")...),
		data:   modelData(m.calls, rapid.IntRange(0, 7).Draw(t, "size")),
		number: rapid.IntRange(0, 9000).Draw(t, "number"),
	}
	if op.to != unused {
		c.to = pick(op.to)
	}
	t.Logf("=> %s %s %s (target %s, %d bytes, number %d)", op.name, c.at, c.to, c.target, len(c.data), c.number)
	return c
}

func (m *model) throughMount(t *rapid.T) {
	m.settle(t)
	op := evenly(t, modelOps)
	m.expect(t, op, m.draw(t, op))
	m.compareSource(t)
}

// moveFolder renames a folder that is shown, which random paths seldom manage.
func (m *model) moveFolder(t *rapid.T) {
	m.settle(t)
	folders := m.shown(os.FileMode.IsDir)
	c := modelCall{at: evenly(t, folders), to: path.Join(evenly(t, folders), evenly(t, modelNames))}
	for _, name := range slices.Sorted(maps.Keys(survey(m.plain, nil))) {
		if m.judge.freezes(name) && !m.judge.freezes(path.Dir(name)) && path.Dir(name) != "." && rapid.Bool().Draw(t, "holds a denied name") {
			c.at = path.Dir(name)
			break
		}
	}
	if t.Logf("=> rename %s %s", c.at, c.to); c.at != "." {
		m.expect(t, opNamed("rename"), c)
		m.compareSource(t)
	}
}

// shown returns the names of one kind that the view should have.
func (m *model) shown(kind func(os.FileMode) bool) []string {
	files := survey(m.plain, m.judge.hides)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(files)), func(name string) bool { return !kind(files[name].mode) })
}

// expect makes one call through the mount, and checks how it ends.
func (m *model) expect(t *rapid.T, op modelOp, c modelCall) {
	if refusals := m.refusals(op, c); len(refusals) > 0 {
		m.expectRefusal(t, op, c, refusals)
		return
	}
	got, want := op.in(m.w.mnt, c), op.in(m.plain, c)
	// A call can be wrong twice, as rmdir of a file in a read-only folder is. A disk names the mode first, and FUSE the kind.
	wrongTwice := want.errno == syscall.EACCES && slices.Contains([]syscall.Errno{syscall.EPERM, syscall.EISDIR, syscall.ENOTDIR}, got.errno)
	if got != want && (!wrongTwice || !m.kernelAnswers(op, c, got)) {
		t.Fatalf("%s gave %v, and on the disk %v", op.name, got, want)
	}
	if got.errno == 0 {
		m.tally.Done++
	} else {
		m.tally.Failed++
	}
}

func (m *model) expectRefusal(t *rapid.T, op modelOp, c modelCall, refusals []syscall.Errno) {
	m.tally.Refused++
	before := survey(m.w.src, nil)
	got := op.in(m.w.mnt, c)
	if change := survey(m.w.src, nil).difference(before); change != "" {
		t.Fatalf("%s must be refused, but gave %v and changed %s", op.name, got, change)
	}
	if !slices.Contains(refusals, got.errno) && !m.kernelAnswers(op, c, got) {
		t.Fatalf("%s gave %v, want one of %q", op.name, got, refusals)
	}
}

// refusals returns the errors that the rules give a call. Where there are several, any may come first.
func (m *model) refusals(op modelOp, c modelCall) (errnos []syscall.Errno) {
	end := func(name string, wanted need, follow bool) string {
		found, err := m.judge.resolve(name, follow)
		switch {
		case err != nil:
			errnos = append(errnos, errnoOf(err))
		case m.judge.hides(found) && wanted != makes:
			errnos = append(errnos, syscall.ENOENT)
		case m.judge.freezes(found) && wanted != reads:
			errnos = append(errnos, syscall.EACCES)
		}
		return found
	}
	at, to := end(c.at, op.at, op.follows), ""
	if op.to != unused {
		to = end(c.to, op.to, false)
	}
	if len(errnos) > 0 {
		return errnos
	}
	if op.name == "symlink" && m.judge.onHead(at) || to != "" && m.judge.launders(at, to) || op.name == "exchange" && m.judge.launders(to, at) {
		return []syscall.Errno{syscall.EACCES}
	}
	return nil
}

// kernelAnswers reports whether a call ends, with no effect, as it would in a writable copy of what is shown.
// The kernel gives such answers without asking: EEXIST, EISDIR, or success for a rename to the same name.
func (m *model) kernelAnswers(op modelOp, c modelCall, got modelResult) bool {
	shown := m.w.tmp + "/shown"
	m.w.sh(m.w.tmp, "mkdir -p shown && chmod -R u+w shown && rm -r shown && cp -a plain shown && chmod -R u+w shown")
	for name := range survey(shown, nil) {
		if m.judge.hides(name) {
			m.w.must(os.RemoveAll(shown + "/" + name))
		}
	}
	at, _ := m.judge.resolve(c.at, false)
	to, _ := m.judge.resolve(c.to, false)
	return op.in(shown, c) == got && (got.errno != 0 || op.moves() && at == to)
}

// hold opens a file and keeps it, whatever becomes of its name.
func (m *model) hold(t *rapid.T) {
	m.settle(t)
	var opened []*os.File
	op := modelOp{name: "hold", at: changes, follows: true, do: silent(func(c modelCall) error {
		file, err := os.OpenFile(c.at, os.O_RDWR, 0)
		if err == nil {
			opened = append(opened, file)
		}
		return err
	})}
	if m.expect(t, op, m.draw(t, op)); len(opened) == 2 {
		m.held = append(m.held, [2]*os.File(opened))
	}
}

func (m *model) useHeld(t *rapid.T) {
	if len(m.held) == 0 {
		return
	}
	m.settle(t)
	m.calls++
	pair := m.held[rapid.IntRange(0, len(m.held)-1).Draw(t, "held")]
	offset, cut := rapid.Int64Range(0, 9000).Draw(t, "offset"), rapid.Bool().Draw(t, "cut")
	var results [2]modelResult
	for i, file := range pair {
		_, err := file.WriteAt([]byte(modelData(m.calls, 0)), offset)
		if cut && err == nil {
			err = file.Truncate(offset + 3)
		}
		content := make([]byte, 8)
		size, _ := file.ReadAt(content, offset)
		results[i] = modelResult{string(content[:size]), errnoOf(err)}
	}
	if results[0] != results[1] {
		t.Fatalf("a held file gave %v, and on the disk %v", results[0], results[1])
	}
	m.compareSource(t)
	m.changed = time.Now() // the file may have other names by now
}

func (m *model) compareSource(t *rapid.T) {
	if difference := survey(m.w.src, nil).copied().difference(survey(m.plain, nil).copied()); difference != "" {
		t.Fatalf("the source is not the plain folder at %s", difference)
	}
}

// compareView checks that the view is the source less what is hidden. It may lag the host, but never its own changes.
func (m *model) compareView(t *rapid.T) {
	limit := time.Duration(setting("LAG_MS", 5000)) * time.Millisecond
	for want := survey(m.w.src, m.judge.hides); ; time.Sleep(2 * time.Millisecond) {
		lag := time.Since(m.changed)
		difference := survey(m.w.mnt, nil).difference(want)
		if difference == "" {
			if !m.changed.IsZero() {
				m.tally.LongestLag = max(m.tally.LongestLag, lag.Round(time.Millisecond))
			}
			m.changed = time.Time{}
			return
		}
		if lag > limit {
			t.Fatalf("the view is not the source at %s", difference)
		}
	}
}

func (m *model) settle(t *rapid.T) {
	if !m.changed.IsZero() {
		m.compareView(t)
	}
}
