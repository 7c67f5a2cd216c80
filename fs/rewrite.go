package fs

import (
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/host"
)

// An editor empties a file and then writes it anew. If the judge refuses what it writes, the old content is put back.

// maxRewritten bounds the content that is kept for that.
const maxRewritten = 4 << 20

// A rewrite follows the edits through one screened handle. The filesystem's screening lock guards it.
type rewrite struct {
	before  []byte
	emptied bool
	refused bool // the latest edit was
}

// beginRewrite keeps the content of the file fd, which is about to be opened with flags. It returns nil if there is none to keep.
func beginRewrite(fd int, flags uint32) *rewrite {
	file, err := os.Open(host.ProcPath(fd))
	if err != nil {
		return nil
	}
	defer file.Close()
	before, err := io.ReadAll(io.LimitReader(file, maxRewritten+1))
	if err != nil || len(before) == 0 || len(before) > maxRewritten {
		return nil
	}
	return &rewrite{before: before, emptied: flags&unix.O_TRUNC != 0}
}

func (r *rewrite) note(e edit, allowed bool) {
	if r == nil {
		return
	}
	r.refused = !allowed
	if allowed && e.cut && e.offset == 0 {
		r.emptied = true
	}
}

// undoRefusedRewrite is for the close of h, since until then the program may repeat the write with approval.
func (f *filesystem) undoRefusedRewrite(h *handle) error {
	r := h.rewrite
	if r == nil {
		return nil
	}
	f.screening.Lock()
	defer f.screening.Unlock()
	if !r.emptied || !r.refused {
		return nil
	}
	r.emptied, r.refused = false, false
	defer f.device.ExpireAttrs(h.node.id)
	// Emptied first, so that no reader meets the old content joined to a part of the new.
	if err := unix.Ftruncate(h.fd, 0); err != nil {
		return err
	}
	written, err := unix.Pwrite(h.fd, r.before, 0)
	if err == nil && written < len(r.before) {
		return unix.ENOSPC
	}
	return err
}
