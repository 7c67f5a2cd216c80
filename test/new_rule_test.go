package test

import (
	"context"
	"path"
	"sync/atomic"
	"testing"

	"github.com/denyfs/denyfs/fs"
	"github.com/denyfs/denyfs/judge"
	"github.com/denyfs/denyfs/tables"
)

type embeddedJudge = judge.Judge

// stallingJudge holds a review up at one name, as a very large tree would.
type stallingJudge struct {
	*embeddedJudge
	stalls atomic.Bool
	resume <-chan struct{}
}

func (j *stallingJudge) Judge(ctx context.Context, op *tables.Operation) tables.Ruling {
	ruling := j.embeddedJudge.Judge(ctx, op)
	if entry := ruling.Entry; entry != nil && op.Quiet {
		ruling.Entry = func(s *tables.Subject) tables.Ruling {
			if path.Base(s.Path) == "stall" && j.stalls.Load() {
				<-j.resume
			}
			return entry(s)
		}
	}
	return ruling
}

func TestNewRuleDoesNotWaitForTheWholeTree(t *testing.T) {
	each(t, func(w *world) {
		w.files("stall", "deep/tls.key", "deep/tls.key~", "deep/vault/file", "deep/plain")
		rules := w.put(w.tmp+"/rules.json", "{}")
		stalling := &stallingJudge{resume: w.Context().Done()}
		_, _, err := w.serveHere(func(c *wiring) {
			c.rules.RuleFiles = []string{rules}
			c.wrap = func(j *judge.Judge) fs.Judge {
				stalling.embeddedJudge = j
				return stalling
			}
		})
		w.must(err)
		w.equal("all is cached", w.worksInView("ls -lR $M; sleep 0.6; ls -lR $M"), true)

		stalling.stalls.Store(true)
		w.put(rules, `{"permissions": {"deny": ["Read(*.key)", "Read(deep/vault/**)"]}}`)
		// Each way of asking has a name of its own, since one that is refused drops what the kernel has of that name.
		w.eventually("the file is hidden", func() bool { return !w.worksInView("test -e $M/deep/tls.key") })
		w.eventually("what is in the folder is hidden", func() bool { return !w.worksInView("test -e $M/deep/vault/file") })
		w.eventually("the copy is not listed", func() bool { return w.worksInView(`test "$(ls $M/deep)" = plain`) })
	})
}
