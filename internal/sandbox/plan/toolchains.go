package plan

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/host"
)

// Tools keep logins beside their bin folders, and a project's bin may be on PATH
// too. So the folder that holds one is shown whole only if it is plainly a toolchain.
var (
	// toolchainMarks are found at the top of a Python environment, a conda one, Go and a JDK.
	toolchainMarks = []string{"pyvenv.cfg", "conda-meta", "pkg/tool", "lib/jvm.cfg"}
	// toolchainParts are what any other program needs from beside its bin folder.
	toolchainParts = []string{"lib", "lib64", "libexec", "include", "share", "pyvenv.cfg"}
)

const onPath = "PATH leads here"

// addToolchains adds the folders of PATH that lead into a home, and what their programs are links to.
func (s *survey) addToolchains() {
	for _, dir := range filepath.SplitList(s.env.Get("PATH")) {
		if !s.leadsIntoHome(dir) {
			continue
		}
		bin, ok := s.addToolchain(dir)
		if !ok {
			continue
		}
		entries, _ := os.ReadDir(bin.path) // One that cannot be listed has no links to follow.
		for _, entry := range entries {
			if entry.Type() == fs.ModeSymlink {
				s.addLinkedProgram(filepath.Join(bin.path, entry.Name()))
			}
		}
	}
}

// leadsIntoHome also counts a folder that is spelled elsewhere, as the one that fnm links to from /run.
func (s *survey) leadsIntoHome(dir string) bool {
	p, ok := s.find(dir, toolchain, onPath)
	return ok && (host.AnyHolds(s.homes, filepath.Clean(dir)) || host.AnyHolds(s.homes, p.path))
}

func (s *survey) addLinkedProgram(path string) {
	program, ok := s.findUnasked(path, toolchain, onPath)
	if !ok || !program.stat.IsRegular() || unix.Access(program.path, unix.X_OK) != nil {
		return
	}
	s.add(program)
	if dir := filepath.Dir(program.path); filepath.Base(dir) == "bin" && host.AnyHolds(s.homes, dir) {
		s.addToolchain(dir)
	}
}

// addToolchain reports false if there is no such folder, or it adds nothing.
func (s *survey) addToolchain(dir string) (place, bool) {
	bin, ok := s.findUnasked(dir, toolchain, onPath)
	if !ok || !bin.stat.IsDir() {
		return bin, false
	}
	if bin.access == wayOnly {
		s.add(bin)
		return bin, false
	}
	if s.inCheckout(bin.path) {
		bin.access = settings
	}
	top := filepath.Dir(bin.path)
	// A command can make ~/go/pkg/tool, for one, and must not pass ~/go off as a toolchain.
	hasMark := func(name string) bool {
		path := filepath.Join(top, name)
		return s.exists(path) && !s.couldBeMade(path)
	}
	parts := toolchainParts
	switch {
	case filepath.Base(bin.path) != "bin", host.HoldsAny(top, s.homes), filepath.Base(top) == ".local", s.exists(filepath.Join(top, ".git")):
		parts = nil
	case slices.ContainsFunc(toolchainMarks, hasMark):
		parts, bin.access = []string{"."}, toolchain
	}
	s.add(bin)
	for _, part := range parts {
		if p, ok := s.findUnasked(filepath.Join(top, part), bin.access, onPath); ok && p.exists() {
			s.add(p)
		}
	}
	return bin, true
}

// inCheckout reports whether a folder is part of another project in a home, whose secrets only the rows for any depth would hide.
// Version managers are git checkouts too, and are listed.
func (s *survey) inCheckout(folder string) bool {
	for ; host.AnyHolds(s.homes, folder) && !slices.Contains(s.homes, folder); folder = filepath.Dir(folder) {
		if s.exists(filepath.Join(folder, ".git")) {
			return !host.AnyHolds(s.paths(toolchain), folder)
		}
	}
	return false
}
