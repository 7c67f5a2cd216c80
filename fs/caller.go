package fs

import (
	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/host"
)

// asCaller runs a call that makes a file, so that the file has the caller's owner and umask from its first moment.
// Both settings belong to the worker's thread alone.
func (f *filesystem) asCaller(who fuse.Caller, umask uint32, call func() error) error {
	defer unix.Umask(unix.Umask(int(umask)))
	if !f.opts.AllowOther || f.self.Uid != 0 || who.Owner == f.self {
		return call()
	}
	header, caps := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, [2]unix.CapUserData{}
	if err := unix.Capget(&header, &caps[0]); err != nil {
		return err
	}
	defer setFileOwner(f.self)
	if !setFileOwner(who.Owner) {
		f.warnOnce("cannot make files for other users: --allow-other needs the capabilities SETUID and SETGID")
		return unix.EPERM
	}
	// The change of owner has dropped root's rights over files. The kernel has already checked the caller's own,
	// with the supplementary groups that it does not tell us, so take them back, bar the right to make setgid files.
	caps[0].Effective &^= 1 << unix.CAP_FSETID
	if err := unix.Capset(&header, &caps[0]); err != nil {
		return err
	}
	return call()
}

// setFileOwner sets whom this thread makes files for, and reports whether that took.
func setFileOwner(owner fuse.Owner) bool {
	_, _ = unix.SetfsgidRetGid(int(owner.Gid))
	_, _ = unix.SetfsuidRetUid(int(owner.Uid))
	// These calls report no failure, only the value before.
	gid, _ := unix.SetfsgidRetGid(-1)
	uid, _ := unix.SetfsuidRetUid(-1)
	return owner == fuse.Owner{Uid: uint32(uid), Gid: uint32(gid)}
}

// modeFor is the mode for a new file. Without root, another user's file becomes ours, and must not run as us.
func (f *filesystem) modeFor(who fuse.Caller, mode uint32) uint32 {
	if f.opts.AllowOther && f.self.Uid != 0 && who.Uid != f.self.Uid {
		return mode &^ (unix.S_ISUID | unix.S_ISGID)
	}
	return mode
}

// dropPrivileges clears the setuid and setgid bits of a file that an unprivileged caller is changing.
// The source does that by itself, unless this process is root.
func (f *filesystem) dropPrivileges(fd int) error {
	if f.self.Uid != 0 {
		return nil
	}
	var now unix.Stat_t
	if err := unix.Fstat(fd, &now); err != nil {
		return err
	}
	mode := now.Mode &^ unix.S_ISUID
	if mode&unix.S_IXGRP != 0 {
		mode &^= unix.S_ISGID
	}
	if mode == now.Mode || mode&unix.S_IFMT != unix.S_IFREG {
		return nil
	}
	return unix.Chmod(host.ProcPath(fd), mode&^unix.S_IFMT)
}
