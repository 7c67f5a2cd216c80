package fs

import (
	"cmp"
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/host"
)

// renameAs carries out a rename whose ruling gives other bytes for the new name.
// They go in a file of their own, since the caller may hold the old one open, and may not read them.
func (p *pass) renameAs(content []byte) error {
	from, to := &p.at, &p.to
	if p.op.Flags&unix.RENAME_NOREPLACE != 0 {
		return unix.EEXIST
	}
	// To every view, this name is a copy of the file that it is to replace.
	temporary := to.name + ".tmp.0"
	_ = unix.Unlinkat(to.fd, temporary, 0) // A crash may have left one. If it stays, the next call fails.
	fd, err := host.Beneath(to.fd, temporary, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), temporary)
	_, err = file.Write(content)
	// Only root can give a file away, and only root would otherwise have taken it.
	if failed := unix.Fchown(fd, int(to.info.UID), int(to.info.GID)); !errors.Is(failed, unix.EPERM) {
		err = cmp.Or(err, failed)
	}
	err = cmp.Or(err, unix.Fchmod(fd, to.info.Mode&0o777), file.Sync(), file.Close())
	if err == nil {
		err = unix.Renameat(to.fd, temporary, to.fd, to.name)
	}
	if err != nil {
		_ = unix.Unlinkat(to.fd, temporary, 0) // The first error is the one to tell.
		return err
	}
	return unix.Unlinkat(from.fd, from.name, 0)
}
