package host

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
)

// findProgram is not looked up in PATH, whose folders the agent may be able to write.
const findProgram = "/usr/bin/find"

// LinkedFiles tells found of each file with a second name at or below a path that is closed to its own owner, this process's user.
// In a user namespace the owner may list it as it is, with no change to its mode. A name is relative to path, and empty for path itself.
func (t *Tree) LinkedFiles(ctx context.Context, path string, found func(name string, inode uint64)) error {
	var inherited []*os.File
	if t != nil && Holds(t.path, path) {
		rest, _ := Below(t.path, path)
		inherited, path = []*os.File{t.root}, ProcPath(3)+"/"+rest
	}
	find := exec.CommandContext(ctx, findProgram, path, "-xdev", "!", "-type", "d", "-links", "+1", "-printf", `%i %P\0`)
	find.Env, find.Dir, find.ExtraFiles = []string{}, "/", inherited
	find.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER, Setpgid: true,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
	}
	output, failure := find.Output()
	for line := range strings.FieldsFuncSeq(string(output), func(c rune) bool { return c == 0 }) {
		number, name, _ := strings.Cut(line, " ")
		inode, err := strconv.ParseUint(number, 10, 64)
		if err != nil {
			return fmt.Errorf("%s gave no inode number: %w", findProgram, err)
		}
		found(name, inode)
	}
	return failure
}
