package audit

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
)

// disk fails with err while that is set.
type disk struct {
	bytes.Buffer
	err error
}

func (d *disk) Write(p []byte) (int, error) {
	if d.err != nil {
		return 0, d.err
	}
	return d.Buffer.Write(p)
}

func TestFullDiskIsReportedOnceAndRecoveredFrom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out disk
		var outages []Outage
		spool := NewSpool(&out, func(o Outage) { outages = append(outages, o) })
		for i, err := range []error{nil, syscall.ENOSPC, syscall.ENOSPC, nil} {
			out.err = err
			_, _ = fmt.Fprintln(spool, i)
			synctest.Wait()
		}
		spool.Close()
		if out.String() != "0\n3\n" || len(outages) != 2 || !errors.Is(outages[0].Cause, syscall.ENOSPC) || outages[1].Lost != 2 {
			t.Errorf("wrote %q, reported %v", &out, outages)
		}
	})
}

func TestStuckWriterHoldsUpNeitherWriteNorClose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		unread, out := io.Pipe()
		outages := make(chan Outage, 4)
		spool := NewSpool(out, func(o Outage) { outages <- o })
		line := strings.Repeat("x", maxSpooled/4-1)
		for range 10 {
			_, _ = fmt.Fprintln(spool, line)
			synctest.Wait()
		}
		spool.Close()
		// One line is in the writer, and four wait.
		if start, end := <-outages, <-outages; !errors.Is(start.Cause, errTooSlow) || end.Lost != 5 {
			t.Errorf("reported %v, then %v", start, end)
		}
		unread.Close()
	})
}
