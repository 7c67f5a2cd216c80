package test

import (
	"maps"
	"os"
	"slices"
	"time"

	"pgregory.net/rapid"
)

func (m *model) fromHost(t *rapid.T) {
	changing := slices.DeleteFunc(slices.Clone(modelOps), func(op modelOp) bool { return op.at == reads })
	op := evenly(t, changing)
	if op.rewrites {
		m.settle(t)
	}
	c := m.onHost(t, op)
	if op.rewrites && c.existed {
		m.readAtOnce(t, c.modelCall)
		return
	}
	// The view may still lag, but whatever comes out of it is an allowed file as it is now.
	got := opNamed("read").in(m.w.mnt, c.modelCall)
	shown := slices.Collect(maps.Values(survey(m.plain, m.judge.hides)))
	if got.errno == 0 && !slices.ContainsFunc(shown, func(file fileState) bool { return file.content == got.output }) {
		t.Fatalf("read %v from %s, which no allowed file holds", got, c.at)
	}
}

type hostCall struct {
	modelCall
	existed bool
}

func (m *model) onHost(t *rapid.T, op modelOp) hostCall {
	c := hostCall{modelCall: m.draw(t, op)}
	_, err := os.Stat(m.plain + "/" + c.at)
	c.existed = err == nil
	if m.makesAlias(op, c.modelCall) {
		t.Log("left out: it would make an alias")
		return c
	}
	if got, want := op.in(m.w.src, c.modelCall), op.in(m.plain, c.modelCall); got != want {
		t.Fatalf("the source gave %v, and the plain folder %v", got, want)
	}
	m.tally.FromHost++
	m.changed = time.Now()
	return c
}

func (m *model) makesAlias(op modelOp, c modelCall) bool {
	host := naiveJudge{root: m.plain}
	at, _ := host.resolve(c.at, false)
	to, _ := host.resolve(c.to, false)
	switch {
	case op.name == "symlink":
		return m.judge.onHead(at) || m.judge.freezes(at)
	case at == "" || to == "" || op.to == unused:
		return false
	case op.name == "link" && (m.judge.freezes(at) || m.judge.freezes(to)):
		return true
	}
	return m.judge.aliases(at, to) || op.name == "exchange" && m.judge.aliases(to, at)
}

// saveFromHost replaces a file by rename, as editors do.
func (m *model) saveFromHost(t *rapid.T) {
	m.settle(t)
	c := m.draw(t, opNamed("overwrite"))
	if info, err := os.Lstat(m.plain + "/" + c.at); err != nil || !info.Mode().IsRegular() {
		return
	}
	for _, root := range []string{m.w.src, m.plain} {
		_ = os.Rename(m.w.put(m.w.tmp+"/saved", c.data), root+"/"+c.at) // fails in both if the folder is read-only
	}
	m.changed = time.Now()
	m.readAtOnce(t, c)
}

// rewriteCached changes a file in place once the kernel has its bytes.
func (m *model) rewriteCached(t *rapid.T) {
	m.settle(t)
	files := m.shown(os.FileMode.IsRegular)
	if len(files) == 0 {
		return
	}
	m.calls++
	c := modelCall{at: evenly(t, files), data: modelData(m.calls, 0)}
	t.Logf("=> rewrite %s", c.at)
	m.readAtOnce(t, c)
	for _, root := range []string{m.w.src, m.plain} {
		opNamed("overwrite").in(root, c)
	}
	m.changed = time.Now()
	m.readAtOnce(t, c)
}

func (m *model) readAtOnce(t *rapid.T, c modelCall) {
	m.tally.ReadAtOnce++
	m.expect(t, opNamed(evenly(t, []string{"read", "map"})), c)
}
