package runreport

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/denyfs/denyfs/homeview"
	"github.com/denyfs/denyfs/internal/audit"
	"github.com/denyfs/denyfs/internal/escape"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/internal/mask"
	"github.com/denyfs/denyfs/tables"
)

// maxAllowed is how many of a hidden folder's files a hint names, each with a flag.
const maxAllowed = 4

// Flags are some of run's.
type Flags struct{ Mask, NoBuiltin, Allow, Socket []string }

// String spells them for a shell.
func (f Flags) String() string {
	var words []string
	add := func(flag string, values []string) {
		for _, value := range values {
			words = append(words, flag, escape.Shell(value))
		}
	}
	add("--mask", f.Mask)
	add("--no-builtin", f.NoBuiltin)
	add("--allow", f.Allow)
	add("--socket", f.Socket)
	return strings.Join(words, " ")
}

// A remedy is flags, with the paths that they must open to be worth naming.
type remedy struct {
	flags Flags
	opens []string
}

// flagsFor returns the narrowest flags with which a refused operation would go through. Each candidate is tried out.
func (r *Report) flagsFor(refusal audit.Record) (flags Flags, found bool) {
	// An allow row would show a socket, but none connects through the view.
	if isSocket(refusal.Path) {
		return Flags{Socket: []string{refusal.Path}}, refusal.Cause == audit.CauseOutOfScope
	}
	face := tables.Read
	if refusal.Face == tables.Write.String() {
		face = tables.Write
	}
	for _, candidate := range r.remedies(refusal, face) {
		if r.TryOut(candidate.flags, face, candidate.opens) {
			return candidate.flags, true
		}
	}
	return Flags{}, false
}

// wantsSigning is true if one of git's signers is refused a key or its agent. An allow row would hand over the key.
func (r *Report) wantsSigning(refusal audit.Record) bool {
	isSigner := matches("ssh-keygen gpg gpg2 gpgsm", refusal.Program) && refusal.Face == tables.Read.String()
	return isSigner && !r.Signing && (refusal.Group == tables.GroupCredentials || isSocket(refusal.Path))
}

func isSocket(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().Type() == os.ModeSocket
}

func (r *Report) remedies(refusal audit.Record, face tables.Face) (all []remedy) {
	path := refusal.Path
	info, err := os.Stat(path)
	isDir := err == nil && info.IsDir() || refusal.Op == string(tables.OpMkdir)
	itself := []string{path}
	if face == tables.Read && !isDir && refusal.Cause == audit.CauseRule && mask.IsDotenv(filepath.Base(path)) {
		all = append(all, remedy{Flags{Mask: []string{r.rule(face, path, false)}}, itself})
	}
	switch {
	case refusal.Cause == audit.CauseOutOfScope:
		return []remedy{{Flags{Allow: []string{r.rule(face, path, isDir)}}, itself}}
	case refusal.Group == "" || !slices.Contains([]audit.Cause{audit.CauseRule, audit.CauseMask}, refusal.Cause):
		return all
	}
	// An allow row lifts a built-in one at that very name, and nowhere below.
	named := itself
	if isDir && face == tables.Read {
		named = filesIn(path)
	}
	if len(named) > 0 && len(named) <= maxAllowed {
		each := remedy{opens: named}
		for _, file := range named {
			each.flags.Allow = append(each.flags.Allow, r.rule(face, file, false))
		}
		all = append(all, each)
	}
	group := []string{refusal.Group}
	return append(all, remedy{Flags{NoBuiltin: group}, itself}, remedy{Flags{NoBuiltin: group, Allow: []string{r.rule(face, path, isDir)}}, itself})
}

// filesIn returns the files of a folder, and those of each deeper level for as long as there are few in all.
func filesIn(folder string) (files []string) {
	const maxFolders = 32
	for level := []string{folder}; len(level) > 0 && len(level) <= maxFolders; {
		var found, deeper []string
		for _, folder := range level {
			entries, _ := os.ReadDir(folder) // What cannot be listed is not named.
			for _, entry := range entries {
				switch path := filepath.Join(folder, entry.Name()); {
				case entry.IsDir():
					deeper = append(deeper, path)
				case entry.Type().IsRegular() || entry.Type() == os.ModeSymlink:
					found = append(found, path)
				}
			}
		}
		if len(files)+len(found) > maxAllowed {
			break
		}
		files, level = append(files, found...), deeper
	}
	return files
}

func (r *Report) allowFlag(face tables.Face, path string) string {
	info, err := os.Lstat(path)
	return Flags{Allow: []string{r.rule(face, path, err == nil && info.IsDir())}}.String()
}

// rule spells the rule for one path, from the project root if it lies there.
func (r *Report) rule(face tables.Face, path string, tree bool) string {
	if rest, inProject := host.Below(r.Project, path); inProject && rest != "" {
		return strings.Replace(homeview.RuleFor(face, "/"+rest, tree), "(//", "(/", 1)
	}
	return homeview.RuleFor(face, path, tree, r.Names.homes...)
}

// Caveat says how run would fall short for a path that no row stands in the way of, or returns "". The path is canonical.
func (r *Report) Caveat(path string, face tables.Face) string {
	scope := r.Plan.Scope(path)
	var caveat string
	switch {
	case host.Holds("/proc", path), host.Holds("/dev", path):
		return "run has a " + strings.Join(strings.SplitN(path+"/", "/", 3)[:2], "/") + " of its own"
	case scope.Passage && face == tables.Read:
		return "run shows in it only the way to other places"
	case !scope.Shown && scope.Backing != tables.InSource:
		caveat = "run does not show it: that name is the private home's"
	case !scope.Shown && (face == tables.Read || !scope.Writable):
		caveat = "run does not show it"
	case face == tables.Write && scope.Backing != tables.InSource:
		caveat = "under run, a change stays in the private home"
	case face == tables.Write && !scope.Writable:
		caveat = "run shows it read-only"
	default:
		return ""
	}
	if flags, found := r.flagsFor(audit.Record{Path: path, Face: face.String(), Cause: audit.CauseOutOfScope}); found {
		caveat += "; needs " + flags.String()
	}
	return caveat
}
