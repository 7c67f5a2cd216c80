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
	hasGPG, err := p.addGPG(ctx)
	if err != nil {
		tell("--signing cannot use gpg: " + escape.Text(err.Error()) + ".")
	}
	agent, trusted := p.all.find(p.all.env.Get("SSH_AUTH_SOCK"), socket, "")
	hasSSH := trusted && isSocket(agent)
	if !hasGPG && !hasSSH && err == nil {
		tell("--signing found no gpg key, and no ssh-agent at SSH_AUTH_SOCK.")
	}
	if !hasSSH || slices.Contains(p.all.paths(socket), agent.path) {
		return func() {}, nil // --socket gives all of the agent.
	}
	return p.addSSH(agent.path)
}

func isSocket(at place) bool { return at.exists() && at.stat.Mode&syscall.S_IFMT == syscall.S_IFSOCK }

// addGPG reports whether gpg has a key.
func (p *Plan) addGPG(ctx context.Context) (bool, error) {
	s := p.all
	home, trusted := s.find(cmp.Or(s.env.Get("GNUPGHOME"), filepath.Join(s.home(), ".gnupg")), wayOnly, "")
	if !home.exists() {
		return false, nil
	}
	// Its settings name programs, which gpg would now run on the host.
	if !trusted || s.couldBeMade(filepath.Join(home.path, "gpg.conf")) || s.couldBeMade(filepath.Join(home.path, "gpg-agent.conf")) {
		return false, fmt.Errorf("a confined command could have changed %s; keep it outside every project", home.path)
	}
	gpg, err := signing.FindGPG(func(program string, args ...string) (string, error) { return s.ask(ctx, program, args...) })
	if gpg == nil {
		if errors.Is(err, errNoProgram) {
			err = nil
		}
		return false, err
	}
	agent, trusted := s.clone().find(gpg.Socket, socket, "") // It may be new.
	if !trusted || !isSocket(agent) {
		return false, fmt.Errorf("gpg-agent has no socket at %s; take extra-socket out of gpg-agent.conf", gpg.Socket)
	}
	inside := signing.GPGSocket(gpgHome, os.Geteuid())
	p.mounts = append(p.mounts,
		confine.Mount{Kind: confine.MountFolder, Path: gpgHome},
		confine.Mount{Kind: confine.MountFolder, Path: filepath.Dir(inside)},
		confine.Mount{Kind: confine.MountSocket, Path: inside, From: agent.path},
	)
	for name, text := range gpg.Files {
		p.mounts = append(p.mounts, confine.Mount{Kind: confine.MountText, Path: filepath.Join(gpgHome, name), From: text})
	}
	p.setenv("GNUPGHOME", gpgHome)
	return true, nil
}

func (p *Plan) addSSH(agent string) (stop func(), err error) {
	const failed = "--signing cannot make a socket for ssh-agent: %w"
	runtime, _ := p.all.clone().locate(p.request.RuntimeDir)
	folder, err := os.Open(runtime.path)
	if err != nil {
		return nil, fmt.Errorf(failed, err)
	}
	// A socket's path may be only 107 bytes long.
	name := "ssh-" + rand.Text()
	listener, err := net.Listen("unix", fmt.Sprintf("/proc/self/fd/%d/%s", folder.Fd(), name))
	if err != nil {
		folder.Close()
		return nil, fmt.Errorf(failed, err)
	}
	go signing.ServeSSH(listener, agent)
	p.mounts = append(p.mounts, confine.Mount{Kind: confine.MountSocket, Path: sshAgent, From: filepath.Join(runtime.path, name)})
	p.setenv("SSH_AUTH_SOCK", sshAgent)
	return func() {
		listener.Close()
		folder.Close()
	}, nil
}
