package judge

import (
	"bytes"
	"cmp"
	"strings"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/tables"
)

// RefusalsFile is the unlisted, read-only file at the project root in which a program can read why it was refused.
// It hides any real file of that name.
const RefusalsFile = ".denyfs-refusals"

// maxRefusalsOpen bounds the memory that readers' copies take, in the whole process.
const maxRefusalsOpen = 64

var refusalsOpen atomic.Int32

func (j *Judge) isRefusalsFile(path string) bool {
	folder, is := strings.CutSuffix(path, "/"+RefusalsFile)
	return is && j.options.Refusals != nil && cmp.Or(folder, "/") == j.options.Project
}

// onRefusalsFile needs no rules, so that the file can be read when all else is refused.
func (t *trial) onRefusalsFile() *verdict {
	if t.dry || !t.judge.isRefusalsFile(t.op.Path) && !t.judge.isRefusalsFile(t.op.To.Path) {
		return nil
	}
	if t.op.Face() != tables.Read {
		return &verdict{}
	}
	text, now := t.judge.options.Refusals(), t.judge.options.Now()
	st := t.judge.madeUpStat(t.op.Path, false)
	st.Size, st.Mtime, st.Ctime = int64(len(text)), now, now
	v := allow
	v.Substitute = &tables.Substitute{
		Stat: &st,
		Open: func() (tables.Content, error) {
			if refusalsOpen.Add(1) > maxRefusalsOpen {
				refusalsOpen.Add(-1)
				return nil, unix.EMFILE
			}
			return refusalsCopy{bytes.NewReader(text)}, nil
		},
	}
	return &v
}

// refusalsCopy is one reader's, which later refusals do not shift.
type refusalsCopy struct{ *bytes.Reader }

func (refusalsCopy) Close() error {
	refusalsOpen.Add(-1)
	return nil
}
