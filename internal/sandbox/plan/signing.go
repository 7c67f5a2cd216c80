package plan

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/denyfs/denyfs/internal/escape"
	"github.com/denyfs/denyfs/internal/sandbox/confine"
	"github.com/denyfs/denyfs/internal/signing"
)

// The sandbox's own names for signing. They lie outside the home, where rows hide ~/.gnupg and ~/.ssh.
const (
	signingFolder = "/dev/signing"
	gpgHome       = signingFolder + "/gnupg"
	sshAgent      = signingFolder + "/ssh-agent"
)

// StartSigning gives the plan the way to the person's gpg-agent and ssh-agent, if the request has Signing.
// Call it before Spec, and stop once the sandbox is closed. tell is given what the person should know, with names escaped.
func (p *Plan) StartSigning(ctx context.Context, tell func(sentence string)) (stop func(), err error) {
	var listeners []io.Closer
	stop = func() {
		for _, listener := range listeners {
			listener.Close()
		}
	}
	if !p.request.Signing {
		return stop, nil
	}
	p.mounts = append(p.mounts, confine.Mount{Kind: confine.MountPrivate, Path: signingFolder})
	var relays []relay
	gpg, err := p.addGPG(ctx)
	if err != nil {
		tell("--signing cannot use gpg: " + escape.Text(err.Error()) + ".")
	} else if gpg != nil {
		relays = append(relays, *gpg)
	}
	switch agent, trusted := p.all.find(p.all.env.Get("SSH_AUTH_SOCK"), socket, ""); {
	case !trusted || !isSocket(agent):
		if gpg == nil && err == nil {
			tell("--signing found no gpg key, and no ssh-agent at SSH_AUTH_SOCK.")
		}
	case !slices.Contains(p.all.paths(socket), agent.path): // --socket gives all of the agent.
		relays = append(relays, relay{sshAgent, agent.path, signing.RelaySSH})
		p.setenv("SSH_AUTH_SOCK", sshAgent)
	}
	for _, r := range relays {
		listener, err := p.listen(r.inside)
		if err != nil {
			stop()
			return nil, fmt.Errorf("--signing cannot make a socket: %w", err)
		}
		listeners = append(listeners, listener)
		go signing.Serve(listener, r.agent, r.pass)
	}
	return stop, nil
}

// relay stands at a socket inside the sandbox for an agent's on the host.
type relay struct {
	inside, agent string
	pass          signing.Relay
}

func isSocket(at place) bool { return at.exists() && at.stat.Mode&syscall.S_IFMT == syscall.S_IFSOCK }

// addGPG gives gpg a home with the public keys. It returns nil if there is no key.
func (p *Plan) addGPG(ctx context.Context) (*relay, error) {
	s := p.all
	home, trusted := s.find(cmp.Or(s.env.Get("GNUPGHOME"), filepath.Join(s.home(), ".gnupg")), wayOnly, "")
	if !home.exists() {
		return nil, nil
	}
	// Its settings name programs, which gpg would now run on the host.
	if !trusted || s.couldBeMade(filepath.Join(home.path, "gpg.conf")) || s.couldBeMade(filepath.Join(home.path, "gpg-agent.conf")) {
		return nil, fmt.Errorf("a confined command could have changed %s; keep it outside every project", home.path)
	}
	gpg, err := signing.FindGPG(func(program string, args ...string) (string, error) { return s.ask(ctx, program, args...) })
	if gpg == nil {
		if errors.Is(err, errNoProgram) {
			err = nil
		}
		return nil, err
	}
	agent, trusted := s.clone().find(gpg.Socket, socket, "") // It may be new.
	if !trusted || !isSocket(agent) {
		return nil, fmt.Errorf("gpg-agent has no socket at %s; start it with `gpgconf --launch gpg-agent`", gpg.Socket)
	}
	inside := signing.GPGSocket(gpgHome, os.Geteuid())
	p.mounts = append(p.mounts,
		confine.Mount{Kind: confine.MountFolder, Path: gpgHome},
		confine.Mount{Kind: confine.MountFolder, Path: filepath.Dir(inside)},
	)
	for name, text := range gpg.Files {
		p.mounts = append(p.mounts, confine.Mount{Kind: confine.MountText, Path: filepath.Join(gpgHome, name), From: text})
	}
	p.setenv("GNUPGHOME", gpgHome)
	return &relay{inside, agent.path, signing.RelayGPG}, nil
}

// listen makes a socket in the runtime folder, and mounts it at a path of the sandbox.
func (p *Plan) listen(inside string) (net.Listener, error) {
	runtime, _ := lookups{}.locate(p.request.RuntimeDir)
	folder, err := os.Open(runtime.path)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	// A socket's path may be only 107 bytes long.
	name := "signing-" + rand.Text()
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: fmt.Sprintf("/proc/self/fd/%d/%s", folder.Fd(), name)})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false)
	path := filepath.Join(runtime.path, name)
	p.mounts = append(p.mounts, confine.Mount{Kind: confine.MountSocket, Path: inside, From: path})
	return namedListener{listener, path}, nil
}

// namedListener removes its socket when it is closed.
type namedListener struct {
	net.Listener
	path string
}

func (l namedListener) Close() error { return errors.Join(l.Listener.Close(), os.Remove(l.path)) }
