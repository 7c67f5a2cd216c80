package confine

import (
	"errors"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Init is in the daemon's process group. A signal that both receive was sent to
// that group, and the command has its own copy; one that only the daemon
// receives must be passed on. So each is delivered once.
const (
	// relayDelay is how long a relayed signal waits for init's own copy to show up.
	relayDelay = 10 * time.Millisecond
	// relayWindow is how long init's own copy waits for the daemon's.
	relayWindow = time.Second
)

// runningCommand is the running command, as init sees it.
type runningCommand struct {
	pid     int
	signals chan os.Signal
	heard   map[syscall.Signal]time.Time
	// jobControl says that the daemon will order the command to go on after a stop.
	jobControl bool

	triedNesting atomic.Bool
}

// forgetSignals drops those that came before there was a command to share them, so the daemon's copies count.
func (p *runningCommand) forgetSignals() {
	for len(p.signals) > 0 {
		<-p.signals
	}
}

// supervise carries out the daemon's orders until the command ends.
func (p *runningCommand) supervise(daemon *channel, r *root) (report, error) {
	changes, orders := make(chan syscall.WaitStatus), make(chan order)
	go p.reap(changes)
	go readOrders(daemon, orders)
	for {
		select {
		case sig := <-p.signals:
			p.hear(sig.(syscall.Signal))
		case status := <-changes:
			if !status.Stopped() {
				return report{Ended: status, TriedNesting: p.triedNesting.Load()}, nil
			}
			if err := daemon.send(report{Stopped: status.StopSignal()}); err != nil {
				return report{}, err
			}
		case next, ok := <-orders:
			if !ok {
				return report{}, errors.New("the daemon has ended")
			}
			if err := p.obey(next, r); err != nil {
				return report{}, err
			}
		}
	}
}

// reap collects every orphan, and tells when the command stops or ends.
func (p *runningCommand) reap(changes chan<- syscall.WaitStatus) {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WUNTRACED, nil)
		if errors.Is(err, unix.ECHILD) {
			return
		}
		if pid == p.pid {
			changes <- status
		}
	}
}

func readOrders(daemon *channel, orders chan<- order) {
	defer close(orders)
	for {
		var next order
		if err := daemon.receive(&next); err != nil {
			return
		}
		if next.Relay != 0 {
			time.Sleep(relayDelay)
		}
		orders <- next
	}
}

func (p *runningCommand) obey(next order, r *root) error {
	switch {
	case next.Relay != 0:
		p.relay(next.Relay)
	case next.Resume:
		p.resume(next.Foreground)
	default:
		return r.filter(next.Filter)
	}
	return nil
}

// hear notes a signal to the daemon's process group, which stands for the command's.
func (p *runningCommand) hear(sig syscall.Signal) {
	if sig == unix.SIGCONT && p.jobControl {
		return // The daemon's order follows, and the terminal must change hands first.
	}
	p.heard[sig] = time.Now()
	if group := p.group(); group != 0 {
		_ = unix.Kill(-group, sig)
	}
}

func (p *runningCommand) relay(sig syscall.Signal) {
	for len(p.signals) > 0 {
		p.hear((<-p.signals).(syscall.Signal))
	}
	if time.Since(p.heard[sig]) > relayWindow {
		_ = unix.Kill(p.pid, sig)
	}
	delete(p.heard, sig)
}

func (p *runningCommand) resume(foreground bool) {
	group := p.group()
	if group == 0 {
		_ = unix.Kill(p.pid, unix.SIGCONT)
		return
	}
	if foreground {
		tty := openTerminal()
		tty.give(group)
		unix.Close(int(tty))
	}
	_ = unix.Kill(-group, unix.SIGCONT)
}

// group returns the command's process group, or 0 if that is the daemon's, which has no number in here.
func (p *runningCommand) group() int {
	group, err := unix.Getpgid(p.pid)
	if err != nil {
		return 0
	}
	return group
}
