package judge

import (
	"github.com/denyfs/denyfs/homeview"
	"github.com/denyfs/denyfs/internal/git/gitview"
	"github.com/denyfs/denyfs/internal/git/history"
	"github.com/denyfs/denyfs/internal/places"
	"github.com/denyfs/denyfs/internal/twins"
)

// An epoch holds what is known under one placement and one set of bind mounts.
type epoch struct {
	places  *places.Map
	twins   *twins.Search
	git     *gitview.View
	history *history.View
}

func (j *Judge) epochOf(placement *homeview.Placement) *epoch {
	e := j.epoch.Load()
	if e == nil || e.places.Placement != placement {
		m := &places.Map{Layout: j.layout, Placement: placement}
		e = &epoch{places: m, twins: twins.New(j.life, j.source.Tree, m, &j.findings, j.options.Now), git: j.git.Under(m)}
		e.history = j.historyIn(e)
		if placement.HasOwnMask() {
			j.history.ExpectMasks()
		}
		j.epoch.Store(e)
	}
	return e
}

// endEpoch forgets what stood on the old bind mounts.
func (j *Judge) endEpoch() {
	j.epoch.Store(nil)
	j.listeners.TellSoon()
}
