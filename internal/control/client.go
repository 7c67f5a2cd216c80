package control

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/denyfs/denyfs/internal/audit"
)

const (
	// replyLimit is how long a mount may take to give its status, or to stop.
	replyLimit = 5 * time.Second
	// checkLimit is longer than a judgment may wait for rules to compile.
	checkLimit = 45 * time.Second
)

// Mount is a running mount that has answered.
type Mount struct {
	Status
	socket string
}

// Mounts returns the mounts that answer in dir, oldest first, and removes the
// sockets that dead ones left. If some did not answer, it also returns why.
func Mounts(dir string) ([]Mount, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	mounts, silent := make([]Mount, len(entries)), make([]error, len(entries))
	var asking sync.WaitGroup
	for i, entry := range entries {
		if entry.Type() != os.ModeSocket || !strings.HasSuffix(entry.Name(), socketSuffix) {
			continue
		}
		asking.Go(func() {
			socket := filepath.Join(dir, entry.Name())
			switch answer, err := call(socket, request{}, replyLimit); {
			case err == nil:
				mounts[i] = Mount{answer.Status, socket}
			case errors.Is(err, syscall.ECONNREFUSED):
				_ = os.Remove(socket)
			case errors.Is(err, os.ErrNotExist), errors.Is(err, syscall.ECONNRESET): // It has just stopped.
			default:
				silent[i] = err
			}
		})
	}
	asking.Wait()
	mounts = slices.DeleteFunc(mounts, func(m Mount) bool { return m.socket == "" })
	slices.SortFunc(mounts, func(a, b Mount) int { return a.Started.Compare(b.Started) })
	return mounts, errors.Join(silent...)
}

// Check returns the mount's verdict.
func (m Mount) Check(question Question) (audit.Record, error) {
	answer, err := call(m.socket, request{Check: &question}, checkLimit)
	return answer.Verdict, err
}

// Stop asks the mount to unmount, and waits a while for it to close its files.
// The mount table shows whether it did.
func (m Mount) Stop() {
	_, _ = call(m.socket, request{Stop: true}, replyLimit) // The connection's end is the only answer.
}

func call(socket string, asked request, limit time.Duration) (answer reply, err error) {
	conn, err := dial(socket)
	if err == nil {
		defer conn.Close()
		err = errors.Join(checkPeer(conn, os.Geteuid()), conn.SetDeadline(time.Now().Add(limit)))
	}
	if err == nil {
		err = gob.NewEncoder(conn).Encode(asked)
	}
	if err == nil {
		err = gob.NewDecoder(io.LimitReader(conn, maxMessage)).Decode(&answer)
	}
	if err != nil {
		return reply{}, fmt.Errorf("no answer on %s: %w", socket, err)
	}
	return answer, nil
}

func dial(socket string) (*net.UnixConn, error) {
	folder, err := openFolder(filepath.Dir(socket))
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	return net.DialUnix("unix", nil, address(folder, filepath.Base(socket)))
}
