package judge

import (
	"io"
	"strings"
	"testing"

	"github.com/denyfs/denyfs/internal/mask"
)

// From another container no caller can be seen, so any may be git, which must find the size that its index has.
func TestACallerThatCannotBeSeenIsShownWhatSuitsGit(t *testing.T) {
	r := newRig(t)
	r.sh(`printf '["%060d"]' 0 > long.json; printf '["x"]' > short.json; commit; cp short.json untracked.json`)
	r.start("mask Read(*.json)")
	r.expect("refused", "read short.json")
	for name, size := range map[string]int64{"long.json": 64, "untracked.json": 25} {
		shown := r.rule(r.op("read " + name)).Substitute
		content, err := shown.Open()
		r.must(err)
		text, err := io.ReadAll(io.NewSectionReader(content, 0, mask.MaxSize))
		r.must(err)
		if shown.Stat.Size != size || int64(len(text)) != size || strings.Join(strings.Fields(string(text)), "") != `["`+mask.Text+`"]` {
			t.Errorf("%s has the size %d, and reads as %q", name, shown.Stat.Size, text)
		}
	}
}
