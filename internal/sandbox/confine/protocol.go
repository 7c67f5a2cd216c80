package confine

import (
	"encoding/gob"
	"errors"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// Exit statuses for a command that did not run.
const (
	StatusFailed        = 125 // denyfs itself failed
	StatusNotExecutable = 126
	StatusNotFound      = 127
)

// setup is the daemon's first message to init.
type setup struct {
	Spec
	// OwnGroup starts the command as a process group of its own, in the foreground.
	OwnGroup bool
	// These are as in [Launch].
	NoNetwork, JobControl bool
}

// order is each later message to init. It has one of Start, Relay, Resume and Filter set.
type order struct {
	Start bool
	Relay syscall.Signal // a signal that the daemon received
	// Resume continues a stopped command, and Foreground gives it the terminal first.
	Resume, Foreground bool
	Filter             string // a native folder to cover with the filtered view
}

// report is a message from init. All but the last have Stopped set.
type report struct {
	Stopped syscall.Signal
	Ended   syscall.WaitStatus
	// TriedNesting says that GuardSockets kept the command from building a sandbox.
	TriedNesting bool
	Failure      *Error
}

// Error is why a command did not run, or was not allowed to go on.
type Error struct {
	Status  int
	Message string
	// Denied says that the kernel refused a user namespace, or the rights that come with one.
	Denied bool
}

func (e *Error) Error() string { return e.Message }

func failure(err error) *Error {
	if f, ok := errors.AsType[*Error](err); ok {
		return f
	}
	return &Error{Status: StatusFailed, Message: err.Error()}
}

// channel is one end of the socket between the daemon and init.
// It speaks gob, which keeps paths that are not UTF-8.
type channel struct {
	socket  *os.File
	decoder *gob.Decoder

	mu      sync.Mutex
	encoder *gob.Encoder
}

func newChannel(fd int) *channel {
	socket := os.NewFile(uintptr(fd), "sandbox channel")
	return &channel{socket: socket, decoder: gob.NewDecoder(socket), encoder: gob.NewEncoder(socket)}
}

func (c *channel) send(message any) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.encoder.Encode(message)
}

func (c *channel) receive(message any) error { return c.decoder.Decode(message) }

// noDevice is sent in place of the FUSE device when init could not mount it.
const noDevice = -1

// sendDevice comes before any report, since the decoder's buffer would swallow a descriptor.
func (c *channel) sendDevice(device int) error {
	var rights []byte
	if device != noDevice {
		rights = unix.UnixRights(device)
	}
	return unix.Sendmsg(int(c.socket.Fd()), []byte{0}, rights, nil, unix.MSG_NOSIGNAL)
}
