package plan

import (
	"context"
	"time"

	"github.com/denyfs/denyfs/rulesrc"
)

// socketPatrol is how often native folders are checked for new sockets, where Landlock cannot guard them.
const socketPatrol = time.Second

// Follow renews the plan's scope, and filters any native folder that has become a
// hazard, until ctx ends. Mounts are otherwise fixed, so a new read directory
// shows at once only where a filtered folder, such as the home, holds it.
//
// cover is [confine.Sandbox.Filter]. rescoped is called when the scope may give new answers, and its error says why that leaves out the allow rows.
func (p *Plan) Follow(ctx context.Context, rules *rulesrc.Rules, cover func(folder string) error, rescoped func(error)) {
	var patrol <-chan time.Time
	if p.unguarded {
		patrol = time.Tick(socketPatrol)
	}
	changed := make(chan struct{}, 1)
	wake := func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	rules.OnChange(wake)
	placement := p.placement
	if snapshot, err := rules.Current(ctx); err != nil || snapshot.Placement != placement {
		wake() // They changed while the sandbox was being built.
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-changed:
		case <-patrol:
		}
		snapshot, err := rules.Current(ctx)
		if err != nil {
			p.filter(cover, func(nativeFolder) bool { return ctx.Err() == nil })
			continue
		}
		if snapshot.Placement != placement {
			placement = snapshot.Placement
			rescoped(p.allow(placement))
		}
		hazards, err := p.findHazards(placement)
		p.filter(cover, func(folder nativeFolder) bool { return err != nil || hazards.whyFiltered(ctx, folder) != "" })
	}
}

// filter has the sandbox cover the native folders that need it.
func (p *Plan) filter(cover func(string) error, needed func(nativeFolder) bool) {
	var still []nativeFolder
	for _, folder := range p.native {
		if needed(folder) {
			if err := cover(folder.path); err == nil {
				continue
			}
		}
		still = append(still, folder)
	}
	p.native = still
}
