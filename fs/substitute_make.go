package fs

import (
	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/denyfs/denyfs/tables"
)

// makeMadeUp answers a create or a mkdir with the empty substitute that p has admitted.
func (p *pass) makeMadeUp(out *fuse.EntryOut) {
	_ = p.done(nil)
	p.fs.nodes.Lock()
	defer p.fs.nodes.Unlock()
	p.fs.nodes.detach(p.at.node, p.at.name)
	p.at.substitute = p.introduce(&p.at, &tables.Ruling{Fleeting: true}, out)
}

// isEmpty reports whether a substitute is made up and holds nothing. Only such a one can be the outcome of a create or a mkdir.
func isEmpty(s *tables.Substitute) bool {
	return s != nil && s.Stat != nil && s.Stat.Size == 0 && s.Open != nil
}
