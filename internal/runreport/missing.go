package runreport

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// maxShebang is how much of a script's first line the kernel reads.
const maxShebang = 256

// ExplainMissing adds to err the flags that would show a command which the host has and the sandbox does not.
func (r *Report) ExplainMissing(err error, env host.Env, name string) error {
	program, lookErr := env.LookPath(r.Names.dir, name)
	if lookErr != nil {
		return err
	}
	var flags []string
	for _, file := range []string{program, interpreterOf(program)} {
		for _, path := range linkAndTarget(host.From(r.Names.dir, file)) {
			if flag := r.flagToShow(path); flag != "" && !slices.Contains(flags, flag) {
				flags = append(flags, flag)
			}
		}
	}
	if len(flags) == 0 {
		return err
	}
	return fmt.Errorf("%w\nthe host has it at %s; to show what it needs, add %s", err, program, strings.Join(flags, " "))
}

// flagToShow returns "" for a program that is shown. It names the folder that holds
// a bin, for the libraries beside that, but never the home or one of its shared folders.
func (r *Report) flagToShow(program string) string {
	if scope := r.Plan.Scope(program); scope.Shown || scope.Passage {
		return ""
	}
	folder := filepath.Dir(program)
	if top := filepath.Dir(folder); filepath.Base(folder) == "bin" && !r.Plan.Scope(top).Passage {
		folder = top
	}
	if r.Plan.Scope(folder).Passage {
		folder = program
	}
	return r.allowFlag(tables.Read, folder)
}

// linkAndTarget returns where a file's name lies and where it leads, or nothing if there is no such file.
func linkAndTarget(file string) []string {
	path := filepath.Clean(file)
	target, err := filepath.EvalSymlinks(path)
	if err != nil || file == "" {
		return nil
	}
	// A row that is spelled through a link shows the link too.
	return []string{path, target}
}

// interpreterOf returns the program that a script's first line names, or "".
func interpreterOf(script string) string {
	file, err := os.Open(script)
	if err != nil {
		return ""
	}
	defer file.Close()
	line, _ := bufio.NewReader(io.LimitReader(file, maxShebang)).ReadString('\n')
	line, isScript := strings.CutPrefix(line, "#!")
	if words := strings.Fields(line); isScript && len(words) > 0 {
		return words[0]
	}
	return ""
}
