package history

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/denyfs/denyfs/internal/git/gitfiles"
	"github.com/denyfs/denyfs/internal/git/objects"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/internal/mask"
	"github.com/denyfs/denyfs/tables"
)

// Whatever the view has made up must not be stored as a blob: the host would check it out in place of the real file.
// Under its own id it would replace the file in the next commit, and under the real one it would ruin the repository.

// smallFile is the largest that is screened while the filesystem waits.
const smallFile = 32 << 10

var (
	holdsPlaceholder = &Refusal{
		Why:    "it would store the placeholder of a withheld file in the repository, as a merge does that conflicts in one",
		Advice: "If a rebase or a cherry-pick has stopped there, abort it. " + doItOnTheHost,
	}
	holdsMask = &Refusal{
		Why:    "it would store a masked file's made-up content in the repository",
		Advice: "Leave that file out of the commit, or have a person add it on the host.",
	}
	misnamed = &Refusal{Why: "an object in it is not what its id says, which would damage the repository", Advice: doItOnTheHost}
)

// ExpectMasks is for rules under which an earlier view may have left the copy of a mask.
func (g *Guard) ExpectMasks() { g.anyMasks.Store(true) }

// ServingMask is for a mask that is being opened.
func (g *Guard) ServingMask(text []byte) {
	for _, key := range keysOfBlob(text) {
		g.masks.Put(key, true)
	}
	g.ExpectMasks()
}

// needsScreen reports whether any program can have been given made-up bytes.
func (s *store) needsScreen() bool {
	return s.guarded() || s.guard.anyPlaceholders.Load() || s.guard.anyMasks.Load()
}

// ScreenAlone is [View.Ask] for a link or a rename in a view that withholds nothing. It keeps masks out, and scans no store.
func (v *View) ScreenAlone(op *tables.Operation) Answer {
	if !v.anyMasks.Load() || op.Stat == nil {
		return Answer{}
	}
	at := v.locate(&op.To, op.PID)
	if at.part != looseObject && at.part != packData && at.part != packIndex {
		return Answer{}
	}
	return at.store.inTurn(func() Answer { return at.store.screen(v, &at, &op.Subject) })
}

// screen reads a loose object, or the pack that a file completes, before git can find it.
func (s *store) screen(v *View, at *site, incoming *tables.Subject) Answer {
	id, pack, path, st := at.id, at.pack, incoming.Path, *incoming.Stat
	if at.part == looseObject && st.Size <= smallFile {
		return Answer{Refusal: s.screenLoose(id, incoming)}
	}
	if at.part == looseObject {
		return s.screenLater(st, func() *Refusal { return s.screenLoose(id, v.source.Subject(path, &st)) })
	}
	// git puts the index in place last, and libgit2 the pack.
	other := s.folder + "/pack/" + pack + ".pack"
	data, index := other, path
	if at.part == packData {
		other = s.folder + "/pack/" + pack + ".idx"
		data, index = path, other
	}
	if _, err := v.source.Lstat(other); host.Absent(err) {
		return Answer{}
	}
	return s.screenLater(st, func() *Refusal { return s.screenPack(pack, data, index) })
}

// screenLater returns the outcome of a check of a file, or the wait for it.
func (s *store) screenLater(file tables.Stat, check func() *Refusal) Answer {
	screened := &s.guard.screened
	if refusal, checked := screened.Get(file); checked {
		return Answer{Refusal: refusal}
	}
	return Answer{Wait: func() {
		s.turn.Lock()
		defer s.endTurn()
		screened.Put(file, check())
	}}
}

func (s *store) screenLoose(id objects.ID, file *tables.Subject) *Refusal {
	content, err := file.File.Open()
	if err != nil {
		return s.unscreened(err)
	}
	defer content.Close()
	var refusal *Refusal
	err = objects.WithLoose(content, func(o objects.Object) (err error) {
		refusal, err = s.screenObject(id, o)
		return err
	})
	if err != nil {
		return s.unscreened(err)
	}
	return refusal
}

func (s *store) screenPack(name, data, index string) (refusal *Refusal) {
	defer s.reader.Rest()
	p, err := s.reader.OpenPack(name, data, index)
	if err != nil {
		return s.unscreened(err)
	}
	layout, err := p.Layout()
	for i := 0; err == nil && refusal == nil && i < p.Len(); i++ {
		var id objects.ID
		if id, err = p.ID(int(layout.Positions[i])); err != nil {
			break
		}
		err = p.With(layout.Offsets[i], func(o objects.Object) (err error) {
			refusal, err = s.screenObject(id, o)
			return errors.Join(err, s.guard.config.Life.Err())
		})
	}
	if err != nil {
		return s.unscreened(err)
	}
	return refusal
}

func (s *store) unscreened(err error) *Refusal {
	return &Refusal{Why: fmt.Sprintf("it could not be checked for withheld or masked files (%v)", err), Advice: doItOnTheHost, Unchecked: true}
}

func (s *store) screenObject(id objects.ID, o objects.Object) (*Refusal, error) {
	lines := placeholderSearch{isWithheld: s.isWithheldAnywhere}
	genuine, err := o.Is(id, &lines)
	_, isMask := s.guard.masks.Get(keyOf(id))
	switch {
	case err != nil:
		return nil, err
	case !genuine:
		return misnamed, nil
	case o.Kind != objects.Blob, s.withheld[keyOf(id)]:
		return nil, nil
	case lines.found:
		return holdsPlaceholder, nil
	case lines.startsAsMask, isMask:
		return holdsMask, nil
	}
	return nil, nil
}

func (s *store) isWithheldAnywhere(id objects.ID) bool {
	_, wasRead := s.guard.placeholders.Load(keyOf(id))
	return wasRead || s.withheld[keyOf(id)]
}

// A placeholderSearch is written a blob, and finds a line that is a placeholder. A merge puts each side's between its markers.
type placeholderSearch struct {
	isWithheld func(objects.ID) bool
	// line is the start of the last one, up to just past the length of any placeholder.
	line  []byte
	found bool
	// startsAsMask says that the first line, which is past once begun is set, is a mask's. That one may be from an earlier view.
	startsAsMask, begun bool
}

func (p *placeholderSearch) Write(data []byte) (int, error) {
	if !p.begun {
		p.startsAsMask, p.begun = mask.IsMask(data), true
	}
	for part := range bytes.Lines(data) {
		p.line = append(p.line, part[:min(len(part), gitfiles.MaxPlaceholder+1-len(p.line))]...)
		if part[len(part)-1] != '\n' {
			continue
		}
		if bytes.Contains(p.line, []byte("denyfs")) {
			id, is := gitfiles.ParsePlaceholder(p.line)
			p.found = p.found || is && p.isWithheld(id)
		}
		p.line = p.line[:0]
	}
	return len(data), nil
}
