package plan

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/host"
)

var errNoProgram = errors.New("it is not installed")

// ask runs a program on the host and returns what it prints.
// PATH may lead into the project, so it passes over any that a command could have put there.
func (s *survey) ask(ctx context.Context, name string, args ...string) (string, error) {
	for _, folder := range append(filepath.SplitList(s.env.Get("PATH")), "/usr/bin") {
		program, ok := s.find(filepath.Join(folder, name), wayOnly, "")
		if !ok || !program.stat.IsRegular() || s.couldBeMade(program.path) || unix.Access(program.path, unix.X_OK) != nil {
			continue
		}
		ctx, cancel := context.WithTimeout(ctx, host.Patience)
		defer cancel()
		var complaint strings.Builder
		command := exec.CommandContext(ctx, program.path, args...)
		command.Args[0], command.Env, command.Dir, command.Stderr, command.WaitDelay = name, s.env, "/", &complaint, time.Second
		out, err := command.Output()
		if err != nil {
			return "", fmt.Errorf("%s failed (%w): %.300q", name, err, strings.TrimSpace(complaint.String()))
		}
		return string(out), nil
	}
	return "", fmt.Errorf("%s: %w", name, errNoProgram)
}
