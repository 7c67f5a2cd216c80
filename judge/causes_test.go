package judge

import (
	"slices"
	"testing"

	"github.com/denyfs/denyfs/internal/audit"
	"github.com/denyfs/denyfs/tables"
)

func TestEachRefusalHasItsCause(t *testing.T) {
	r := newRig(t)
	r.sh("put a.key d/b.txt asked ../home/x; ln a.key twin; ln -s ../home/x out")
	r.start("Read(*.key)", "Read(/d/b.txt)", "Read(~/x)", "Edit(/conf/prod)", "ask Edit(/asked)")
	for words, want := range map[string]audit.Cause{
		"read a.key": audit.CauseRule, "append asked": audit.CauseRule, "read twin": audit.CauseHardLink,
		"readlink out": audit.CauseLinkTarget, "rename d e": audit.CauseFolderContent, "symlink conf d": audit.CauseSymlink,
	} {
		if _, record := r.told(r.op(words)); record.Cause != want {
			t.Errorf("%s: the cause is %q, want %q", words, record.Cause, want)
		}
	}
	if _, record := r.told(r.op("append asked")); !slices.Equal(record.Asks, []string{r.parked()[0].ID}) {
		t.Errorf("the asks are %q", record.Asks)
	}
}

func TestCheckKnowsThatAViewIsReadOnly(t *testing.T) {
	r := newRig(t)
	r.options.ReadOnly = true
	r.start("Read(*.key)")
	for name, want := range map[string]audit.Cause{"plain": audit.CauseReadOnly, "a.key": audit.CauseRule} {
		if got := r.judge.Check(t.Context(), r.src+"/"+name, tables.Write); got.Verdict != audit.Deny || got.Cause != want {
			t.Errorf("%s: %+v", name, got)
		}
	}
	if got := r.judge.Check(t.Context(), r.src+"/plain", tables.Read); got.Verdict != audit.Allow {
		t.Errorf("a read: %+v", got)
	}
}
