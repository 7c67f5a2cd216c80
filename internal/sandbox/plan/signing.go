package plan

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/denyfs/denyfs/internal/escape"
	"github.com/denyfs/denyfs/internal/host"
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
	if !p.request.Signing {
		return func() {}, nil
	}
	p.mounts = append(p.mounts, confine.Mount{Kind: confine.MountPrivate, Path: signingFolder})
	relays, err := p.addGPG(ctx)
	if err != nil {
		tell("--signing cannot use gpg: " + escape.Text(err.Error()) + ".")
	}
	switch agent, trusted := p.all.find(p.all.env.Get("SSH_AUTH_SOCK"), socket, ""); {
	case !trusted || !isSocket(agent):
		if relays == nil && err == nil {
			tell("--signing found no gpg key, and no ssh-agent at SSH_AUTH_SOCK.")
		}
	case !slices.Contains(p.all.paths(socket), agent.path): // --socket gives all of the agent.
		relays = append(relays, relay{sshAgent, agent.path, signing.RelaySSH})
		p.setenv("SSH_AUTH_SOCK", sshAgent)
	}
	if stop, err = p.serve(relays); err != nil {
		return nil, fmt.Errorf("--signing cannot make a socket: %w", err)
	}
	return stop, nil
}

// relay stands at a socket inside the sandbox for an agent's on the host.
type relay struct {
	inside, agent string
	pass          signing.Relay
}

func isSocket(at place) bool { return at.exists() && at.stat.Mode&syscall.S_IFMT == syscall.S_IFSOCK }

// addGPG gives gpg a home with the public keys. It returns the relay to its agent, or none if there is no key.
func (p *Plan) addGPG(ctx context.Context) ([]relay, error) {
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
	return []relay{{inside, agent.path, signing.RelayGPG}}, nil
}

// serve makes a socket in the runtime folder for each relay, and mounts it in the sandbox.
func (p *Plan) serve(relays []relay) (stop func(), err error) {
	runtime, _ := lookups{}.locate(p.request.RuntimeDir)
	folder, err := os.Open(runtime.path)
	if err != nil {
		return nil, err
	}
	var listeners []net.Listener
	stop = func() {
		for _, listener := range listeners {
			listener.Close() // It removes its socket, by way of the folder.
		}
		folder.Close()
	}
	for _, r := range relays {
		// A socket's path may be only 107 bytes long.
		name := "signing-" + rand.Text()
		listener, err := net.Listen("unix", host.ProcPath(int(folder.Fd()))+"/"+name)
		if err != nil {
			stop()
			return nil, err
		}
		listeners = append(listeners, listener)
		p.mounts = append(p.mounts, confine.Mount{Kind: confine.MountSocket, Path: r.inside, From: filepath.Join(runtime.path, name)})
		go signing.Serve(listener, r.agent, r.pass)
	}
	return stop, nil
}
