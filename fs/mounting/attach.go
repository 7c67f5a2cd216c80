// Package mounting puts denyfs mounts in the mount table and takes them out, as root or through fusermount3.
package mounting

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/host"
)

const (
	subtype    = "denyfs"
	fsType     = "fuse." + subtype
	devicePath = "/dev/fuse"
	fusermount = "fusermount3"

	// MaxTransfer is the most data in one read or write request.
	MaxTransfer = 1 << 20
)

// Options are what the kernel is told of a mount.
type Options struct {
	Source                       string
	ReadOnly, NoExec, AllowOther bool
}

// A Mount is an entry of the mount table, whose requests wait to be read from Device.
type Mount struct {
	Device int
	// Number is its device number, such as "0:52". It is empty if somebody has unmounted it already.
	Number string
	entry  *mountinfo.Info
}

// Attach mounts at a canonical point. Root mounts by itself; any other user needs fusermount3.
func Attach(point string, opts Options) (*Mount, error) {
	mount := mountWithHelper
	if os.Geteuid() == 0 {
		mount = mountAsRoot
	}
	device, err := mount(point, opts)
	if err != nil {
		return nil, err
	}
	m := &Mount{Device: device}
	if m.entry, err = topmost(point); err != nil {
		unix.Close(device)
		return nil, errors.Join(err, detach(&mountinfo.Info{Mountpoint: point}))
	}
	if m.entry != nil {
		m.Number = fmt.Sprintf("%d:%d", m.entry.Major, m.entry.Minor)
	}
	return m, nil
}

// Data is mount(2)'s data argument for a /dev/fuse descriptor that will be served to one user.
func Data(device, uid, gid int) string {
	return fmt.Sprintf("fd=%d,rootmode=40000,user_id=%d,group_id=%d,max_read=%d", device, uid, gid, MaxTransfer)
}

// sharing returns the mount options that open a mount to other users.
// allow_other alone would give each of them this process's rights.
func sharing(opts Options) string {
	if opts.AllowOther {
		return ",allow_other,default_permissions"
	}
	return ""
}

func openDevice() (int, error) {
	device, err := unix.Open(devicePath, unix.O_RDWR|unix.O_CLOEXEC, 0)
	switch {
	case err == nil:
		return device, nil
	case errors.Is(err, unix.EACCES):
		return -1, fmt.Errorf("cannot open %s: %w; install fuse3, or run `chmod 666 %[1]s` as root", devicePath, err)
	}
	return -1, fmt.Errorf("cannot open %s: %w; load the kernel's FUSE module with `modprobe fuse`, "+
		"or start the container with `--device %[1]s --cap-add SYS_ADMIN`", devicePath, err)
}

func mountAsRoot(point string, opts Options) (int, error) {
	device, err := openDevice()
	if err != nil {
		return -1, err
	}
	flags := uintptr(unix.MS_NOSUID | unix.MS_NODEV)
	if opts.ReadOnly {
		flags |= unix.MS_RDONLY
	}
	if opts.NoExec {
		flags |= unix.MS_NOEXEC
	}
	err = unix.Mount(opts.Source, point, fsType, flags, Data(device, 0, os.Getegid())+sharing(opts))
	if err == nil {
		return device, nil
	}
	_ = unix.Close(device)
	if errors.Is(err, os.ErrPermission) {
		err = fmt.Errorf("%w; a container needs `--cap-add SYS_ADMIN`, and `--security-opt apparmor=unconfined` under AppArmor", err)
	}
	return -1, fmt.Errorf("cannot mount at %q: %w", point, err)
}

// mountWithHelper has the setuid fusermount3 mount, and pass the device back over a socket.
func mountWithHelper(point string, opts Options) (int, error) {
	probe, err := openDevice()
	if err != nil {
		return -1, err
	}
	_ = unix.Close(probe)

	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return -1, fmt.Errorf("cannot make a socket for %s: %w", fusermount, err)
	}
	defer unix.Close(pair[0])
	name := strings.NewReplacer(`\`, `\\`, `,`, `\,`).Replace(opts.Source)
	options := fmt.Sprintf("nosuid,nodev,subtype=%s,fsname=%s,max_read=%d%s", subtype, name, MaxTransfer, sharing(opts))
	if opts.ReadOnly {
		options += ",ro"
	}
	if opts.NoExec {
		options += ",noexec"
	}
	theirs := os.NewFile(uintptr(pair[1]), "socket")
	helper := exec.Command(fusermount, "-o", options, "--", point)
	helper.Env = []string{"_FUSE_COMMFD=3"}
	helper.ExtraFiles = []*os.File{theirs}
	err = runHelper(helper)
	_ = theirs.Close()
	if err != nil {
		return -1, fmt.Errorf("cannot mount at %q: %w", point, err)
	}
	device, err := host.Receive(pair[0])
	if device < 0 {
		return -1, errors.Join(fmt.Errorf("%s did not pass %s back", fusermount, devicePath), err)
	}
	return device, nil
}

func runHelper(helper *exec.Cmd) error {
	// A signal to this process group asks for an unmount, and must not kill the helper that does it.
	helper.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	said, err := helper.CombinedOutput()
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return fmt.Errorf("%s is needed without root: install the fuse3 package", fusermount)
	case err != nil:
		return fmt.Errorf("%s failed (%w): %q", fusermount, err, bytes.TrimSpace(said))
	}
	return nil
}
