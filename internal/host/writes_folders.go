package host

import (
	"errors"

	"golang.org/x/sys/unix"
)

// MakeFolder makes a folder with the mode and, if it may, the owner of the one that holds it.
// It is for a folder that a program was shown, and would otherwise have made itself.
func (t *Tree) MakeFolder(path string) error {
	folder, name := Split(path)
	dir, err := t.Open(folder, unix.O_PATH|unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer unix.Close(dir)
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
}

// RemoveFiles is for the files that a program was not shown in a folder which it is removing.
func (t *Tree) RemoveFiles(paths []string) error {
	for _, path := range paths {
		folder, name := Split(path)
		dir, err := t.Open(folder, unix.O_PATH|unix.O_DIRECTORY)
		if err != nil {
			return err
		}
		err = unix.Unlinkat(dir, name, 0)
		unix.Close(dir)
		if err != nil && !Absent(err) {
			return err
		}
	}
	return nil
}
