package sandbox

import (
	"context"
	"slices"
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
}

// follow renews the plan's scope, and filters any native folder that has become a
// hazard, until ctx ends. Mounts are otherwise fixed, so a new read directory
// shows at once only where a filtered folder, such as the home, holds it.
func (s *Sandbox) follow(ctx context.Context, live Live) {
	var patrol <-chan time.Time
	if s.plan.unguarded {
		patrol = time.Tick(socketPatrol)
	}
	placement := s.plan.placement
	for {
		select {
		case <-ctx.Done():
			return
		case <-live.Changed:
		case <-patrol:
		}
		snapshot, err := live.Rules.Current(ctx)
		if err != nil {
			s.filter(func(nativeFolder) bool { return ctx.Err() == nil })
			continue
		}
		renewed := snapshot.Placement != placement
		if placement = snapshot.Placement; renewed {
			live.Rescoped(s.plan.allow(placement))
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
