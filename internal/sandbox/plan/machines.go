package plan

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/internal/sandbox/confine"
	"github.com/denyfs/denyfs/tables"
)

// onSomeMachines are shown only where they are there.
var onSomeMachines = []placeRow{
	{toolchain, "/var/lib/ca-certificates /etc/ssl/certs /etc/ssl/cert.pem /etc/ssl/ca-bundle.pem", "the authorities that this machine trusts"},
	{toolchain, "/run/current-system/sw /run/opengl-driver", "NixOS's programs and drivers"},
	{toolchain, "~/.jdks ~/.m2/toolchains.xml ~/.konan/dependencies", "Java and Kotlin toolchains"},
}

// toolchainVariables name the top of a toolchain, which need not be on PATH.
var toolchainVariables = []string{"JAVA_HOME", "GRAALVM_HOME", "GOROOT", "VIRTUAL_ENV", "CONDA_PREFIX"}

// addMachine adds what differs from one machine to the next. Call it after closeHomes.
func (s *survey) addMachine() {
	for _, row := range onSomeMachines {
		for _, path := range s.spellings(row) {
			switch p, ok := s.findUnasked(path, row.access, row.reason); {
			case !ok || !p.exists():
			case s.inSystem(p.path):
				s.addWay(p)
			default:
				s.add(p)
			}
		}
	}
	for _, dir := range filepath.SplitList(s.env.Get("PATH")) {
		if p, ok := s.find(dir, wayOnly, ""); ok && s.inSystem(p.path) {
			s.addWay(p)
		}
	}
	for _, variable := range toolchainVariables {
		if bin := filepath.Join(s.env.Get(variable), "bin"); s.leadsIntoHome(bin) {
			s.addToolchain(bin)
		}
	}
	s.addCertificates()
}

// inSystem reports whether a canonical path is shown as part of a system folder.
func (s *survey) inSystem(path string) bool {
	return host.AnyHolds(s.paths(system), path) && !host.AnyHolds(s.paths(closed), path)
}

// addWay adds only the links that lead to a place.
func (s *survey) addWay(p place) {
	if p.exists() && len(p.links) > 0 {
		p.access = wayOnly
		s.add(p)
	}
}

// maxAccountsBytes bounds /etc/passwd and /etc/group.
const maxAccountsBytes = 16 << 20

// addAccount adds the user and the group to the sandbox's /etc/passwd and /etc/group, where
// the host has them from a service such as SSSD. The sandbox cannot reach that service.
func (p *Plan) addAccount(ctx context.Context) {
	env, uid, gid := p.all.env, os.Geteuid(), os.Getegid()
	name := env.Get("USER")
	for _, database := range []struct {
		name  string
		id    int
		guess string
	}{
		{"passwd", uid, fmt.Sprintf("%s:x:%d:%d::%s:%s", name, uid, gid, env.Get("HOME"), env.Get("SHELL"))},
		{"group", gid, fmt.Sprintf("%s:x:%d:", name, gid)},
	} {
		file, ok := p.all.find("/etc/"+database.name, wayOnly, "")
		text, err := host.Machine.ReadFile(file.path, maxAccountsBytes)
		if !ok || err != nil || lineOf(string(text), database.id) != "" || !p.isMounted(file.path) ||
			p.placement.Find(ctx, file.path).Anchored().Match(tables.Read, false).Deny != nil {
			continue
		}
		known, _ := p.all.ask(ctx, "getent", database.name, strconv.Itoa(database.id)) // The environment may know what it does not.
		if line := lineOf(known+"\n"+database.guess, database.id); line != "" {
			p.mounts = append(p.mounts, confine.Mount{Kind: confine.MountText, Path: file.path, From: strings.TrimRight(string(text), "\n") + "\n" + line + "\n"})
		}
	}
}

// lineOf returns the first line for an id in the text of /etc/passwd or /etc/group, without its password, or "".
func lineOf(text string, id int) string {
	wanted := strconv.Itoa(id)
	for line := range strings.SplitSeq(text, "\n") {
		if fields := strings.Split(line, ":"); len(fields) > 2 && fields[0] != "" && fields[2] == wanted {
			return strings.Join(slices.Replace(fields, 1, 2, "x"), ":")
		}
	}
	return ""
}
