package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/denyfs/denyfs/internal/asks"
	"github.com/denyfs/denyfs/internal/console"
)

const (
	// watchInterval is how often the park is looked at.
	watchInterval = 100 * time.Millisecond
	// keyboardRest must pass between the last key and a new prompt. It is longer than
	// a keyboard's repeat delay, so a held or doubled key answers only one ask.
	keyboardRest = 700 * time.Millisecond

	quitKeys = "q\x03\x04" // also Ctrl-C and Ctrl-D
)

var answerKeys = map[string]asks.Answer{"o": asks.Once, "s": asks.ForSession, "n": asks.No}

// askWatcher prompts a person on a terminal in raw mode.
type askWatcher struct {
	park     *asks.Park
	colours  console.Palette
	lastKey  time.Time
	reported map[string]bool // unreadable entries already told of
}

func watchAsks(ctx context.Context, park *asks.Park) (err error) {
	if !term.IsTerminal(unix.Stdin) || !term.IsTerminal(unix.Stdout) {
		return errors.New("--watch needs a terminal; a script can use `denyfs asks --json` and `denyfs approve`")
	}
	ctx, stop := signal.NotifyContext(ctx, unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT)
	defer stop()
	cooked, err := term.MakeRaw(unix.Stdin)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, discardKeys(), term.Restore(unix.Stdin, cooked)) }()
	attendance, err := park.Attend()
	if err != nil {
		return err
	}
	defer attendance.Close()

	w := askWatcher{park: park, colours: console.PaletteFor(os.Stdout), reported: map[string]bool{}}
	w.print("Watching for asks. Press q to quit.\n")
	for err == nil {
		err = w.step(ctx)
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// step waits a moment, and then prompts for the newest ask, which is the
// likeliest to have a program waiting on it. It returns io.EOF to quit.
func (w *askWatcher) step(ctx context.Context) error {
	if _, err := w.key(ctx); err != nil || time.Since(w.lastKey) < keyboardRest {
		return err
	}
	parked, problems := w.park.List()
	for _, problem := range problems {
		if text := describeUnreadableAsk(problem); !w.reported[text] {
			w.reported[text] = true
			w.print(text + "\n")
		}
	}
	if len(parked) == 0 {
		return nil
	}
	return w.prompt(ctx, parked[len(parked)-1], len(parked)-1)
}

func (w *askWatcher) prompt(ctx context.Context, ask asks.Parked, others int) error {
	w.print("\n" + describeAsk(w.colours, ask))
	// Only a key pressed with the ask on the screen can answer it.
	if err := discardKeys(); err != nil {
		return err
	}
	question := "Allow? [o] once  [s] for this session  [n] no "
	if others > 0 {
		question += w.colours.Paint(console.Dim, fmt.Sprintf(" (%d more) ", others))
	}
	w.print(question)
	for w.park.Unanswered(ask.Session, ask.Ask) {
		key, err := w.key(ctx)
		if err != nil {
			w.print("\n")
			return err
		}
		if answer, ok := answerKeys[key]; ok {
			w.print(key)
			outcome, err := w.park.Answer(ask.ID, answer)
			if errors.Is(err, asks.ErrNotParked) {
				break
			}
			w.print("\n")
			if err == nil {
				w.print(describeAnswer(w.colours, answer, outcome))
			}
			return err
		}
	}
	w.print("\nAnswered elsewhere.\n")
	w.lastKey = time.Now() // a key meant for this ask may be on its way
	return nil
}

// key returns what is typed within watchInterval, or io.EOF to quit. A paste
// or a function key arrives as several bytes, and so matches no answer.
func (w *askWatcher) key(ctx context.Context) (string, error) {
	ready, err := unix.Poll([]unix.PollFd{{Fd: int32(unix.Stdin), Events: unix.POLLIN}}, int(watchInterval.Milliseconds()))
	switch {
	case ctx.Err() != nil:
		return "", io.EOF
	case errors.Is(err, unix.EINTR):
		return "", nil
	case err != nil || ready == 0:
		return "", err
	}
	var typed [4096]byte
	n, err := os.Stdin.Read(typed[:])
	if n == 1 && strings.IndexByte(quitKeys, typed[0]) >= 0 {
		return "", io.EOF
	}
	w.lastKey = time.Now()
	return string(typed[:n]), err
}

func discardKeys() error { return unix.IoctlSetInt(unix.Stdin, unix.TCFLSH, unix.TCIFLUSH) }

// print adds the carriage returns that a raw terminal does not.
func (w *askWatcher) print(text string) { fmt.Print(strings.ReplaceAll(text, "\n", "\r\n")) }
