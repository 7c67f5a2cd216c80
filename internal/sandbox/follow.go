package sandbox

import (
	"context"
	"slices"
	"time"

	"github.com/denyfs/denyfs/judge"
)

// socketPatrol is how often native folders are checked for new sockets, where Landlock cannot guard them.
const socketPatrol = time.Second

// Follow keeps the sandbox in step with the rules until ctx ends. After each value
// from changed it renews the plan's scope and calls rescoped, and it filters any
// native folder in which a row can now match. Mounts are otherwise fixed, so a new
// read directory shows at once only where a filtered folder, such as the home, holds it.
func (s *Sandbox) Follow(ctx context.Context, rules judge.Rules, changed <-chan struct{}, rescoped func()) {
	var patrol <-chan time.Time
	if s.plan.unguarded {
		patrol = time.Tick(socketPatrol)
	}
	placement := s.plan.placement
	for {
		select {
		case <-ctx.Done():
			return
		case <-changed:
		case <-patrol:
		}
		snapshot, err := rules.Current(ctx)
		if err != nil {
			s.filter(func(nativeFolder) bool { return ctx.Err() == nil })
			continue
		}
		renewed := snapshot.Placement != placement
		if placement = snapshot.Placement; renewed {
			s.plan.allow(placement)
			rescoped()
		}
		hazards, err := findHazards(placement, s.plan.all.places, s.plan.unguarded)
		s.filter(func(folder nativeFolder) bool { return err != nil || hazards.in(ctx, folder) != "" })
	}
}

// filter has init cover the native folders that need it. If init cannot, it ends the command.
func (s *Sandbox) filter(needed func(nativeFolder) bool) {
	s.plan.native = slices.DeleteFunc(s.plan.native, func(folder nativeFolder) bool {
		return needed(folder) && s.channel.send(order{Filter: folder.path}) == nil
	})
}
