package privatehome

import (
	"crypto/sha256"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// maxSummed bounds the file whose content is compared, so that saving it unchanged on the host is no change.
const maxSummed = 1 << 20

// A claim is the state of the host's file when a run changed or deleted its name. The zero claim is of a name that was free.
// It is kept as the text of a link, "STAMP SUM", named by the SHA-256 of the path.
type claim struct{ stamp, sum string }

// merged is the claim on a folder of the host's that has a mirror, which must go when that folder does.
var merged = claim{stamp: "folder"}

func stampOf(st *tables.Stat) string {
	if st == nil {
		return ""
	}
	return fmt.Sprintf("%o:%d:%d:%d", st.Mode, st.Size, st.Mtime.UnixNano(), st.Ctime.UnixNano())
}

// sumOf returns the SHA-256 of a small file, or "" for anything else.
func sumOf(path string) string {
	content, err := host.Machine.ReadFile(path, maxSummed)
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256(content))
}

func (s *Store) claimFile(path string) string {
	return fmt.Sprintf("%s/%s/%x", s.path, claimsFolder, sha256.Sum256([]byte(path)))
}

func (s *Store) claimOn(path string) (claim, error) {
	text, err := os.Readlink(s.claimFile(path))
	if host.Absent(err) {
		return claim{}, nil
	}
	stamp, sum, _ := strings.Cut(text, " ")
	return claim{stamp, sum}, err
}

// putClaim records a claim, or with the zero one removes it. The store is locked.
func (s *Store) putClaim(path string, c claim) error {
	if c != (claim{}) {
		return s.whole(unix.AT_FDCWD, s.claimFile(path), func(temp string) error { return os.Symlink(c.stamp+" "+c.sum, temp) })
	}
	if err := os.Remove(s.claimFile(path)); !host.Absent(err) {
		return err
	}
	return nil
}
