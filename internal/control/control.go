// Package control lets the denyfs commands question a running mount, over a
// Unix socket that only the mount's own user can reach.
//
// A connection carries one request and one reply, in gob, which unlike JSON
// keeps names that are not UTF-8.
package control

import (
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/audit"
	"github.com/denyfs/denyfs/rulesrc"
	"github.com/denyfs/denyfs/tables"
)

// Status describes a running mount.
type Status struct {
	Source string `json:"source"`
	// Mountpoint and Device are empty for denyfs run, whose mount only its command sees.
	Mountpoint string `json:"mountpoint,omitempty"`
	// Device is the mount's "major:minor". Unlike its path, no other mount shares it.
	Device      string                 `json:"-"`
	PID         int                    `json:"pid"`
	Session     string                 `json:"session"`
	Started     time.Time              `json:"started"`
	RuleSources []rulesrc.SourceHealth `json:"rule_sources,omitempty"`
	AuditFile   string                 `json:"audit_file"`
	// AuditError is why the audit file is losing lines, if it is.
	AuditError string `json:"audit_error,omitempty"`
	Refusals   int    `json:"refusals"`
}

// Question asks for the verdict on one path under a mount's source.
type Question struct {
	Path  string
	Write bool
}

// Face is the one that the question is about.
func (q Question) Face() tables.Face {
	if q.Write {
		return tables.Write
	}
	return tables.Read
}

// request asks for the status, unless a field asks for something else.
type request struct {
	Check *Question
	Stop  bool
}

type reply struct {
	Status  Status
	Verdict audit.Record
}

const (
	socketSuffix = ".sock"
	// maxMessage bounds what either end reads from the other.
	maxMessage = 4 << 20
)

// openFolder opens the folder of the sockets, which must be private to this user.
func openFolder(path string) (*os.File, error) {
	folder, err := os.OpenFile(path, unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	var stat unix.Stat_t
	err = unix.Fstat(int(folder.Fd()), &stat)
	if err == nil && (int(stat.Uid) != os.Geteuid() || stat.Mode&0o077 != 0) {
		err = fmt.Errorf("%s is open to other users: it must be yours, with mode 0700", path)
	}
	if err != nil {
		return nil, errors.Join(err, folder.Close())
	}
	return folder, nil
}

// address names a socket by way of its open folder, since an address holds only 107 bytes.
func address(folder *os.File, name string) *net.UnixAddr {
	return &net.UnixAddr{Net: "unix", Name: fmt.Sprintf("/proc/self/fd/%d/%s", folder.Fd(), name)}
}

// checkPeer fails unless the other end of conn is a process of the user uid.
func checkPeer(conn *net.UnixConn, uid int) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	var peer *unix.Ucred
	var peerErr error
	err = raw.Control(func(fd uintptr) {
		peer, peerErr = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
	})
	if err := errors.Join(err, peerErr); err != nil {
		return err
	}
	if int(peer.Uid) != uid {
		return fmt.Errorf("the other end of the control socket belongs to user %d", peer.Uid)
	}
	return nil
}
