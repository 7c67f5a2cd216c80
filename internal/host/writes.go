package host

import (
	"cmp"
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/tables"
)

// This file has every change that denyfs makes to the source without a program's asking for it through the gate.

// Touch marks a file as just read, which moves its ctime, and sets its mtime unless that is zero.
// It is for a file whose edit git would otherwise miss, and for an index that git would otherwise distrust.
func (t *Tree) Touch(path string, mtime time.Time) error {
	fd, err := t.Open(path, unix.O_PATH)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	times := []unix.Timespec{{Nsec: unix.UTIME_NOW}, {Nsec: unix.UTIME_OMIT}}
	if !mtime.IsZero() {
		times[1] = unix.NsecToTimespec(mtime.UnixNano())
	}
	return unix.UtimesNanoAt(fd, "", times, unix.AT_EMPTY_PATH|unix.AT_SYMLINK_NOFOLLOW)
}

// Withdraw removes the file that st describes, which git has just made for a placeholder.
func (t *Tree) Withdraw(path string, st *tables.Stat) error {
	return t.atEntry(path, func(dir int, name string) error {
		if now, err := statAt(dir, name); err != nil || now.Identity != st.Identity || now.Size != 0 {
			return cmp.Or(err, ErrReplaced)
		}
		return unix.Unlinkat(dir, name, 0)
	})
}

// PutBack makes a file or a symlink again, as like describes it. It is for one that git has removed for a placeholder.
func (t *Tree) PutBack(path string, content io.Reader, like *tables.Stat) error {
	return t.atEntry(path, func(dir int, name string) error {
		if like.IsSymlink() {
			text, err := io.ReadAll(content)
			if err != nil {
				return err
			}
			return unix.Symlinkat(string(text), dir, name)
		}
		fd, err := Beneath(dir, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		file := os.NewFile(uintptr(fd), path)
		_, err = io.Copy(file, content)
		_ = unix.Fchown(fd, int(like.UID), int(like.GID)) // Only root can give it away, and only root serves others.
		return errors.Join(err, unix.Fchmod(fd, like.Mode&0o777), setMtime(fd, like.Mtime), file.Close())
	})
}

func setMtime(fd int, mtime time.Time) error {
	times := []unix.Timespec{{Nsec: unix.UTIME_OMIT}, unix.NsecToTimespec(mtime.UnixNano())}
	return unix.UtimesNanoAt(fd, "", times, unix.AT_EMPTY_PATH)
}

// Refill gives the file that st describes other content, and keeps its mtime. It is for an index that git is about to put in place.
func (t *Tree) Refill(path string, st *tables.Stat, content []byte) error {
	fd, err := t.Open(path, unix.O_WRONLY|unix.O_NONBLOCK|unix.O_NOCTTY)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), path)
	if now, err := statAt(fd, ""); err != nil || now.Identity != st.Identity || !now.IsRegular() {
		return errors.Join(cmp.Or(err, ErrReplaced), file.Close())
	}
	_, err = file.Write(content)
	if err == nil {
		err = errors.Join(file.Truncate(int64(len(content))), setMtime(fd, st.Mtime))
	}
	return errors.Join(err, file.Close())
}

// MakeFolder makes a folder with the mode and, if it may, the owner of the one that holds it.
// It is for a folder that a program was shown, and would otherwise have made itself.
func (t *Tree) MakeFolder(path string) error {
	return t.atEntry(path, func(dir int, name string) error {
		like, err := statAt(dir, "")
		if err != nil {
			return err
		}
		if err := unix.Mkdirat(dir, name, like.Mode&0o7777); errors.Is(err, unix.EEXIST) {
			return nil
		} else if err != nil {
			return err
		}
		made, err := Beneath(dir, name, unix.O_RDONLY|unix.O_DIRECTORY, 0)
		if err != nil {
			return err
		}
		defer unix.Close(made)
		_ = unix.Fchown(made, int(like.UID), int(like.GID)) // Only root can give it away, and only root serves others.
		return unix.Fchmod(made, like.Mode&0o7777)
	})
}

// RemoveFiles is for the files that a program was not shown in a folder which it is removing.
func (t *Tree) RemoveFiles(paths []string) error {
	for _, path := range paths {
		err := t.atEntry(path, func(dir int, name string) error { return unix.Unlinkat(dir, name, 0) })
		if err != nil && !Absent(err) {
			return err
		}
	}
	return nil
}

// MakeWay makes a folder, and those above it, for their owner alone.
// It is for one in the home that a run's first write would make, and that must be there before the run starts.
func (t *Tree) MakeWay(path string) error {
	if _, err := t.Lstat(path); !errors.Is(err, unix.ENOENT) {
		return err
	}
	folder, _ := Split(path)
	if err := t.MakeWay(folder); err != nil {
		return err
	}
	if err := t.atEntry(path, func(dir int, name string) error { return unix.Mkdirat(dir, name, 0o700) }); !errors.Is(err, unix.EEXIST) {
		return err
	}
	return nil
}

// atEntry makes a change with a descriptor of a path's folder, and its name there.
func (t *Tree) atEntry(path string, change func(dir int, name string) error) error {
	folder, name := Split(path)
	dir, err := t.Open(folder, unix.O_PATH|unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer unix.Close(dir)
	return change(dir, name)
}
