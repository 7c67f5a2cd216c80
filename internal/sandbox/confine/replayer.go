package confine

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/fs/replay"
	"github.com/denyfs/denyfs/internal/host"
)

// standByToReplay keeps a way into the connection, which has no other mount in it, for a thread of init's
// that tells file watchers of the host's changes. There is no such thread until the daemon needs one.
func standByToReplay() error {
	root, err := unix.Open(stageView, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("cannot open the view: %w", err)
	}
	if err := unix.SetNonblock(replayerFD, true); err != nil {
		return fmt.Errorf("cannot listen to the daemon: %w", err)
	}
	go func() {
		replay.Serve(os.NewFile(replayerFD, "daemon"), func() (int, error) { return host.Dup(root) })
		select {} // The thread keeps its id from the command.
	}()
	return nil
}
