package judge

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// findProgram is not looked up in PATH, whose folders the agent may be able to write.
const findProgram = "/usr/bin/find"

// A closedFolder is one that a scan could not look into.
type closedFolder struct {
	stat *tables.Stat
	err  error
}

// mayHold reports whether a file could have a name in the folder.
// Its owner has put nothing there since the folder was last changed, if it cannot even be entered.
func (c closedFolder) mayHold(file *tables.Stat) bool {
	sealed := c.stat.Mode&syscall.S_IXUSR == 0
	return file.UID == c.stat.UID && (!sealed || !file.Born.After(c.stat.Ctime.Add(host.Tick(c.stat.Ctime))))
}

// lookInside notes the denied files with a second name at or below a path that is closed to its own owner.
// In a user namespace the owner may list it as it is, with no change to its mode.
func (s *scan) lookInside(path string, dev uint64) error {
	ctx, cancel := context.WithTimeout(s.epoch.judge.life, scanPatience)
	defer cancel()
	find := exec.CommandContext(ctx, findProgram, path, "-xdev", "!", "-type", "d", "-links", "+1", "-printf", `%i %P\0`)
	find.Env, find.Dir = []string{}, "/"
	find.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER, Setpgid: true,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
	}
	found, failure := find.Output()
	top := s.epoch.find(ctx, path)
	if unread := top.spot.Unread(); unread != "" {
		top = s.epoch.byName(path)
	}
	if !host.Holds(s.epoch.judge.workspace(), path) {
		top.spot = top.spot.Anchored()
	}
	walk := descent{s.epoch, []place{top}}
	for line := range strings.FieldsFuncSeq(string(found), func(c rune) bool { return c == 0 }) {
		number, name, _ := strings.Cut(line, " ")
		ino, err := strconv.ParseUint(number, 10, 64)
		if err != nil {
			return fmt.Errorf("%s gave no inode number: %w", findProgram, err)
		}
		p := top
		if name != "" {
			p = walk.to(name)
		}
		if file := deniedAt(&p); file != nil {
			file.id = tables.Identity{Dev: dev, Ino: ino}
			s.note(file)
		}
	}
	return failure
}

// closed deals with a path that cannot be listed because of folder, which is that path or lies above it.
func (s *scan) closed(path, folder string, st *tables.Stat, cause error) {
	if _, again := s.tried.LoadOrStore(path, true); again {
		return
	}
	if int(st.UID) == os.Geteuid() && s.lookInside(path, st.Dev) == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unlisted = append(s.unlisted, closedFolder{st, s.cannotList(folder, cause)})
}
