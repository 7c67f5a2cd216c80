package fs

import (
	"sync"
	"sync/atomic"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// An interception puts a handle's first write to its ruling's Intercept. The nil interception takes nothing.
type interception struct {
	intercept func([]byte, func() (*tables.Stat, error)) (*tables.Stat, error)
	first     sync.Once
	// shown is set once the write has been taken.
	shown atomic.Pointer[tables.Stat]
}

func interceptionOf(r *tables.Ruling) *interception {
	if r.Intercept == nil {
		return nil
	}
	return &interception{intercept: r.Intercept}
}

// takes reports whether a write to the file fd is not to be made.
func (i *interception) takes(fd int, data []byte) (taken bool, err error) {
	if i == nil {
		return false, nil
	}
	i.first.Do(func() {
		var shown *tables.Stat
		shown, err = i.intercept(data, func() (*tables.Stat, error) {
			var file host.Info
			return &file.Stat, file.Read(fd, "", 0)
		})
		i.shown.Store(shown)
	})
	return i.attributes() != nil, err
}

// attributes returns those that the handle shows in place of its file's, or nil.
func (i *interception) attributes() *tables.Stat {
	if i == nil {
		return nil
	}
	return i.shown.Load()
}
