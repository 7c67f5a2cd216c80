package history

import (
	"strings"
	"time"

	"github.com/denyfs/denyfs/internal/git/objects"
	"github.com/denyfs/denyfs/tables"
)

// Each open of a loose object is a round trip. So the allowed blobs that a mask has blanked are also shown as one more pack,
// its extract, which git maps once. They stay readable as loose objects, for a git whose extract has gone with a change of the mask.

// extractMark starts the checksum, and so the name, of every extract and of no real pack.
const extractMark = "\x00\x00\x00\x00\x00\x00\x00\x00"

var extractPrefix = "pack-" + objects.ID(extractMark).String()

// extractOf is named for the mask, so no name ever has two contents.
func (s *store) extractOf(p *shownPack) *objects.Extract {
	if s.madeByView() {
		return nil // Whatever removes the repository would find the extract gone with its pack.
	}
	allowed := make([]objects.PackedBlob, 0, len(p.blanks))
	for _, b := range p.blanks {
		if key := keyOf(b.id); !s.withheld[key] && !s.strays[key] {
			allowed = append(allowed, objects.PackedBlob{ID: b.id, Offset: b.start, Size: b.size})
		}
	}
	return p.Extract(allowed, objects.ID(extractMark + string(p.digest[:]))[:p.IDSize()])
}

// isExtract reports whether a site has the name of one of an extract's files, and the disk has nothing there.
func (at *site) isExtract() bool {
	return (at.part == packData || at.part == packIndex) && at.Stat == nil && strings.HasPrefix(at.pack, extractPrefix) && !at.store.madeByView()
}

// lookAtExtract shows one only while the host has its pack: git does not store what it finds.
func (s *store) lookAtExtract(v *View, at *site) Answer {
	if !at.inListing && s.packsChanged() { // A listing has just looked.
		return s.scanFirst(v, true)
	}
	for _, p := range s.packs {
		if p.extract == nil || p.extract.Name() != at.pack {
			continue
		}
		data, _ := p.Stats()
		st := *data
		st.Ino, st.Nlink, st.Size, st.Born = madeUpInode(at.Path), 1, p.extract.Size(), time.Unix(rebuiltVersion, 0)
		shown := &tables.Substitute{Stat: &st, Listed: true, Open: p.extract.Open}
		if at.part == packIndex {
			shown = tables.Bytes(st, p.extract.Index(), true)
		}
		shown.Steady = true
		return Answer{Substitute: shown}
	}
	return unsure
}

func (s *store) extractNames() (names []string) {
	for _, p := range s.packs {
		if p.extract != nil {
			names = append(names, p.extract.Name()+".pack", p.extract.Name()+".idx")
		}
	}
	return names
}
