package plan

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/denyfs/denyfs/homeview"
	"github.com/denyfs/denyfs/internal/agents"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/internal/sandbox/confine"
	"github.com/denyfs/denyfs/tables"
)

// Request is what a person asked of run.
type Request struct {
	Args []string
	Env  []string
	// Agent is the agent that the command is, or will start. It is nil for any other command.
	Agent *agents.Profile
	// Project and Dir are the project root and the working directory, both canonical.
	Project, Dir string
	// ProjectNamed says that the person named the project root, which may then hold a home.
	ProjectNamed bool
	// StateDir and RuntimeDir are denyfs's own folders.
	StateDir, RuntimeDir string
	// Sockets are the absolute paths of the host's sockets that the command may reach.
	Sockets []string
	// Devices are the absolute paths of the host's devices that it may open. GPU adds the usual graphics devices.
	Devices []string
	GPU     bool
	// Signing lets git sign through the person's agents: see [Plan.StartSigning].
	Signing bool
	// NoNetwork leaves the command a loopback interface of its own and no other.
	NoNetwork bool
	// Nested lets the command mount in namespaces of its own, which Landlock's
	// guard on pathname sockets would forbid.
	Nested bool
	// EveryWriteJudged says that a hook, or a read-only view, has a say in each write.
	EveryWriteJudged bool
	// DryRun says that the plan will not be run, so later runs need not know of it.
	DryRun bool
}

// Plan is what a command will see.
type Plan struct {
	// Notices tell of what was asked for and is left out. Their names are escaped.
	Notices []string

	request   Request
	placement *homeview.Placement // the one that the plan was made for
	// listed has the places that do not depend on the rules, and all has those too that do.
	listed, all *survey
	scope       atomic.Pointer[scopeTree]
	unguarded   bool
	hazards     *hazards // as they were at the start

	mounts []confine.Mount
	native []nativeFolder
	// extras describe the mounts that are no place's.
	extras []Shown
	// filtered says why, for each system folder that is not native.
	filtered map[string]string
	folder   string // the project's in the state folder, once OpenHome has made it
	dir      string
	env      []string
}

// New finds the places that a request shows. It looks at no more than the ways to them.
func New(ctx context.Context, request Request, placement *homeview.Placement) (*Plan, error) {
	// Of two variables of one name the plan would go by the last, and the command by the first. This drops the first.
	request.Env = (&exec.Cmd{Env: append([]string{}, request.Env...)}).Environ()
	listed, err := surveyListed(request, placement.Homes())
	if err != nil {
		return nil, err
	}
	p := &Plan{
		request: request, placement: placement, listed: listed,
		unguarded: request.nests() || !confine.CanGuardSockets(),
		filtered:  map[string]string{}, dir: request.Dir, env: slices.Clone(request.Env),
	}
	if err := p.allow(placement); err != nil {
		return nil, err
	}
	p.Notices = slices.Concat(p.all.doubtProjectRoot(request), p.listed.notices, p.all.notices)
	sockets, err := p.findSockets()
	if err != nil {
		return nil, err
	}
	if err := p.layOut(ctx, sockets); err != nil {
		return nil, err
	}
	p.addAccount(ctx)
	if err := p.addDevices(); err != nil {
		return nil, err
	}
	if request.Signing {
		p.extras = append(p.extras, Shown{Path: signingFolder, Access: "private", Reason: "--signing: the ways to your gpg-agent and ssh-agent"})
	}
	return p, nil
}

func checkProject(request Request, homes []string, table host.MountTable) error {
	if isMachinery(request.Project) {
		return errors.New(request.Project + " cannot be the project root: run from a project's folder, or name one with --workspace")
	}
	for _, home := range homes {
		aliases, _ := aliasesOutside(table, home)
		if !request.ProjectNamed && host.HoldsAny(request.Project, append(aliases, home)) {
			return fmt.Errorf("the project root %s is or holds the home %s, so all of it would be writable\n"+
				"run from a project's folder, or name this one with --workspace if you mean it", request.Project, home)
		}
	}
	return nil
}

// surveyListed takes the writable places first, since they decide which links can be trusted.
func surveyListed(request Request, homes []string) (*survey, error) {
	table, err := host.ReadMounts()
	if err != nil {
		return nil, fmt.Errorf("%w; mount /proc", err)
	}
	if err := checkProject(request, homes, table); err != nil {
		return nil, err
	}
	s := &survey{lookups: lookups{}, project: request.Project, main: request.Project, stateDir: request.StateDir, homes: homes, env: request.Env, table: table}
	s.addCanonical(s.project, writable, "the project root")
	s.addShared(request.Agent)
	s.keepProjectRoot(request)
	s.addGitFolders()
	s.addSessions(request)
	s.addSystem()
	s.closeHomes()
	s.addTable(homeEntries...)
	s.addPrivate(request.Agent)
	s.addOtherWorktrees()
	s.addGitSettings()
	s.addToolchains()
	s.addMachine()
	if pwd, ok := s.find(s.env.Get("PWD"), wayOnly, ""); ok && pwd.path == request.Dir {
		s.add(pwd)
	}
	return s, nil
}

func (s *survey) addSystem() {
	for _, row := range systemFolders {
		for path := range strings.FieldsSeq(row.paths) {
			if p, ok := s.find(path, system, row.reason); ok && p.stat.IsDir() && !host.Holds(neverSystem, p.path) && !isMachinery(p.path) {
				s.add(p)
			}
		}
	}
	if p, ok := s.findUnasked(resolverFile, toolchain, resolverFile+" leads here"); ok && len(p.links) > 0 && !p.stat.IsDir() {
		s.add(p)
	}
}

// closeHomes keeps the homes, and other paths to them or to the project, from showing as parts of a system folder.
func (s *survey) closeHomes() {
	folders := s.paths(system)
	if home, ok := s.find(s.home(), closed, "the home: but for what is listed, dot names are private and the rest is absent"); ok && home.stat.IsDir() {
		if isMachinery(home.path) || host.HoldsAny(home.path, folders) || slices.Contains(privateFolders, home.path) {
			home.access = wayOnly
		} else {
			s.ownHome, home.patterns = home.path, []pattern{{home.path, ".", "", private}}
		}
		s.add(home)
	}
	others := slices.Clone(s.homes)
	for _, home := range s.homes {
		whole, _ := aliasesOutside(s.table, home)
		others = append(others, whole...)
	}
	whole, parts := aliasesOutside(s.table, s.project)
	for _, path := range slices.Concat(others, whole, parts) {
		// Accounts of daemons have homes such as /usr/sbin.
		if host.AnyHolds(folders, path) && !host.HoldsAny(path, folders) && !slices.Contains(s.paths(closed), path) {
			s.addCanonical(path, closed, "another path to a home or to the project")
		}
	}
}

// paths returns where the places with an access lead.
func (s *survey) paths(a *access) []string {
	var paths []string
	for _, p := range s.places {
		if p.access == a {
			paths = append(paths, p.path)
		}
	}
	return paths
}

// allow puts in force the places that the allow rows of a placement name, or none of them if it fails.
func (p *Plan) allow(placement *homeview.Placement) (err error) {
	next := p.listed.clone()
	if p.all != nil {
		next.tainted = p.all.tainted // A row that is gone has still let the command make links.
	}
	next.addAllowances(placement.Allowances())
	if !p.request.DryRun {
		if err = next.recordGrants(); err != nil {
			next.places = slices.Clone(p.listed.places)
		}
	}
	p.all = next
	p.scope.Store(newScope(next.places))
	return err
}

// Scope says how much of a clean absolute path the command may see. It is safe for concurrent use.
func (p *Plan) Scope(path string) tables.Scope { return p.scope.Load().scope(path) }

// Home returns the home that the command will use, or "" if there is none.
func (p *Plan) Home() string { return p.listed.home() }

// SetCommand replaces the arguments and the environment of Spec. Later steps, such as [Plan.StartSigning], add to these.
func (p *Plan) SetCommand(args, env []string) { p.request.Args, p.env = args, env }

// Spec returns what to confine. The caller adds the streams, and job control if it wants that. Call [Plan.TakeTmp] and [Plan.OpenHome] first.
func (p *Plan) Spec() confine.Spec {
	return confine.Spec{
		Args: p.request.Args, Env: p.env, Dir: p.dir, Mounts: p.mounts,
		GuardSockets: !p.unguarded, NoCgroups: p.request.nestsUnasked(),
	}
}
