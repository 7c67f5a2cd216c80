package control

import (
	"context"
	"crypto/rand"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"github.com/denyfs/denyfs/internal/audit"
)

// Handlers answer for a mount. They are called concurrently.
type Handlers struct {
	Status func() Status
	Check  func(context.Context, Question) audit.Record
	// Stop begins to unmount. It may be nil.
	Stop func()
}

// Server is a mount's end of its control socket.
type Server struct {
	uid      int
	folder   *os.File
	name     string
	listener *net.UnixListener
	closed   chan struct{}
}

// Listen makes a socket in the private folder dir. Its clients wait until Serve is called.
func Listen(dir string) (*Server, error) {
	folder, err := openFolder(dir)
	if err != nil {
		return nil, err
	}
	// It gets its final name once it listens. Until then a client would remove it as stale.
	name := fmt.Sprintf("%d-%s", os.Getpid(), rand.Text()[:8])
	listener, err := net.ListenUnix("unix", address(folder, name))
	if err != nil {
		return nil, errors.Join(fmt.Errorf("making a control socket in %s: %w", dir, err), folder.Close())
	}
	s := &Server{uid: os.Geteuid(), folder: folder, name: name + socketSuffix, listener: listener, closed: make(chan struct{})}
	made := address(folder, name).Name
	if err := errors.Join(os.Chmod(made, 0o600), os.Rename(made, address(folder, s.name).Name)); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Close removes the socket, and lets go of the clients that wait for the mount to stop.
func (s *Server) Close() {
	_ = os.Remove(address(s.folder, s.name).Name)
	_ = s.listener.Close()
	_ = s.folder.Close()
	close(s.closed)
}

// Serve answers until the server is closed.
func (s *Server) Serve(handlers Handlers) {
	for {
		conn, err := s.listener.AcceptUnix()
		switch {
		case err == nil:
			go s.answer(conn, handlers)
		case errors.Is(err, net.ErrClosed):
			return
		default:
			// Out of descriptors, which passes.
			time.Sleep(100 * time.Millisecond)
		}
	}
}

func (s *Server) answer(conn *net.UnixConn, handlers Handlers) {
	defer conn.Close()
	ctx, cancel := context.WithTimeout(context.Background(), checkLimit)
	defer cancel()
	if checkPeer(conn, s.uid) != nil || conn.SetDeadline(time.Now().Add(checkLimit)) != nil {
		return
	}
	var asked request
	if gob.NewDecoder(io.LimitReader(conn, maxMessage)).Decode(&asked) != nil {
		return
	}
	if asked.Stop && handlers.Stop != nil {
		handlers.Stop()
		<-s.closed
		return
	}
	answer := reply{Status: handlers.Status()}
	if asked.Check != nil {
		answer.Verdict = handlers.Check(ctx, *asked.Check)
	}
	// A client that has left needs no answer.
	_ = gob.NewEncoder(conn).Encode(answer)
}
