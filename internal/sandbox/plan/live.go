package plan

import (
	"context"
	"time"

	"github.com/denyfs/denyfs/judge"
)

// socketPatrol is how often native folders are checked for new sockets, where Landlock cannot guard them.
const socketPatrol = time.Second

// Live ties a running sandbox to the rules.
type Live struct {
	Rules judge.Rules
	// Changed has a value after each change to the rules.
	Changed <-chan struct{}
	// Rescoped is called when the plan's scope may give new answers. An error says why it leaves out the allow rows.
	Rescoped func(error)
	// Filter is [confine.Sandbox.Filter].
	Filter func(folder string) error
}

// Follow renews the plan's scope, and filters any native folder that has become a
// hazard, until ctx ends. Mounts are otherwise fixed, so a new read directory
// shows at once only where a filtered folder, such as the home, holds it.
func (p *Plan) Follow(ctx context.Context, live Live) {
	var patrol <-chan time.Time
	if p.unguarded {
		patrol = time.Tick(socketPatrol)
	}
	placement := p.placement
	for {
		select {
		case <-ctx.Done():
			return
		case <-live.Changed:
		case <-patrol:
		}
		snapshot, err := live.Rules.Current(ctx)
		if err != nil {
			p.filter(live, func(nativeFolder) bool { return ctx.Err() == nil })
			continue
		}
		if snapshot.Placement != placement {
			placement = snapshot.Placement
			live.Rescoped(p.allow(placement))
		}
		hazards, err := p.findHazards(placement)
		p.filter(live, func(folder nativeFolder) bool { return err != nil || hazards.whyFiltered(ctx, folder) != "" })
	}
}

// filter has the sandbox cover the native folders that need it.
func (p *Plan) filter(live Live, needed func(nativeFolder) bool) {
	var still []nativeFolder
	for _, folder := range p.native {
		if needed(folder) {
			if err := live.Filter(folder.path); err == nil {
				continue
			}
		}
		still = append(still, folder)
	}
	p.native = still
}
