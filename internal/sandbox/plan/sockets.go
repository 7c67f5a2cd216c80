package plan

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/internal/sandbox/confine"
	"github.com/denyfs/denyfs/tables"
)

// socketFolder holds a second name for each socket whose own lies in the filtered view.
const socketFolder = "/dev/sockets/"

// findSockets adds the ways to the sockets that were asked for.
func (p *Plan) findSockets() ([]place, error) {
	var sockets []place
	own, _ := p.all.locate(p.request.RuntimeDir)
	for _, path := range p.request.Sockets {
		at, trusted := p.all.find(path, socket, "--socket")
		switch {
		case !isSocket(at):
			return nil, fmt.Errorf("--socket %s is not a socket: start its server, or drop the flag", path)
		case own.path == filepath.Dir(at.path):
			return nil, fmt.Errorf("--socket %s is denyfs's own, and would let the command control a view: drop the flag", path)
		case !trusted:
			return nil, fmt.Errorf("--socket %s runs through a link that a confined command could have made: name the socket itself", path)
		}
		sockets = append(sockets, at)
		p.listed.add(at)
		p.all.add(at)
		p.scope.Store(newScope(p.all.places))
	}
	return sockets, nil
}

// mountSockets puts each socket at its own path. In the filtered view a row may
// hide that path, as for an agent's socket in ~/.ssh. So there it gets a second
// name, which replaces the first in every variable that holds it.
func (p *Plan) mountSockets(ctx context.Context, sockets []place) {
	for i, at := range sockets {
		inView := p.isMounted(at.path)
		if !inView || p.placement.Find(ctx, at.path).Match(tables.Read, false).Deny == nil {
			p.mounts = append(p.mounts, confine.Mount{Kind: confine.MountSocket, Path: at.path, From: at.path})
		}
		if !inView && !slices.ContainsFunc(at.links, func(l host.Link) bool { return p.isMounted(l.Path) }) {
			continue
		}
		second := socketFolder + strconv.Itoa(i+1)
		p.mounts = append(p.mounts, confine.Mount{Kind: confine.MountSocket, Path: second, From: at.path})
		for j, variable := range p.env {
			if name, value, _ := strings.Cut(variable, "="); value == at.spelled {
				p.env[j] = name + "=" + second
			}
		}
	}
}
