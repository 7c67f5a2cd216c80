package audit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sirupsen/logrus"
	logtest "github.com/sirupsen/logrus/hooks/test"
)

type bench struct {
	*Log
	file   bytes.Buffer
	logged *logtest.Hook
	clock  time.Time
}

func newBench() *bench {
	logger, logged := logtest.NewNullLogger()
	b := &bench{logged: logged, clock: time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)}
	b.Log = New("", "", &b.file, logger, func() time.Time { return b.clock })
	return b
}

// repeats returns the Repeats of each line in the file.
func (b *bench) repeats(t *testing.T) (repeats []int) {
	for line := range bytes.Lines(b.file.Bytes()) {
		var r Record
		if err := json.Unmarshal(line, &r); err != nil {
			t.Fatal(err)
		}
		repeats = append(repeats, r.Repeats)
	}
	return repeats
}

func denied(path string) Record {
	return Record{Verdict: Deny, Face: "read", Op: "lookup", Path: path, Rule: "Read(*)", Source: "--deny", PID: 7, Sentence: "No " + path}
}

func TestLineOfARefusal(t *testing.T) {
	b := newBench()
	b.Record(denied("/a"))
	want := `{"time":"2030-01-02T03:04:05Z","verdict":"deny","face":"read","op":"lookup","path":"/a","rule":"Read(*)","source":"--deny","pid":7,"sentence":"No /a"}` + "\n"
	if b.file.String() != want {
		t.Errorf("got %swant %s", &b.file, want)
	}
	if entry := b.logged.LastEntry(); entry.Message != "No /a" || entry.Level != logrus.WarnLevel {
		t.Errorf("logged %+v", entry)
	}
}

func TestRepeatsAreCountedAndToldOnceAMinute(t *testing.T) {
	b := newBench()
	for range 1000 {
		b.Record(denied("/a"))
	}
	b.clock = b.clock.Add(foldFor)
	b.Record(denied("/a"))
	b.Record(denied("/a"))
	b.Flush()
	b.Flush()
	if got := b.repeats(t); !slices.Equal(got, []int{0, 1000, 1}) || b.Tally().Refused != 1002 {
		t.Errorf("repeats %v, refused %d", got, b.Tally().Refused)
	}
}

func TestFloodOfNamesIsAllToldButNotAllKept(t *testing.T) {
	const flood = 10 * maxFolds
	b := newBench()
	for i := range flood {
		b.Record(denied(fmt.Sprint("/", i)))
		b.Record(denied("/often"))
	}
	b.Flush()
	if lines := len(b.repeats(t)); lines != flood+2 {
		t.Errorf("%d lines, want %d", lines, flood+2)
	}
	sentences := strings.Split(strings.TrimSpace(string(b.Refusals())), "\n")
	if len(sentences) != maxFolds || !slices.Contains(sentences, fmt.Sprint("No /", flood-1)) {
		t.Errorf("kept %d sentences, ending in %q", len(sentences), sentences[len(sentences)-2:])
	}
}

func TestRefusalsHasEachSentenceOnceAndNothingElse(t *testing.T) {
	b := newBench()
	opened := denied("/a")
	opened.Op = "open"
	for _, r := range []Record{denied("/a"), {Verdict: Admit, Sentence: "Let in"}, {Notice: "n", Sentence: "Note"}, opened, denied("/b")} {
		b.Record(r)
	}
	if got := string(b.Refusals()); got != "No /a\nNo /b\n" {
		t.Errorf("got %q", got)
	}
	if notices := b.Tally().Notices; len(notices) != 1 || notices[0].Sentence != "Note" {
		t.Errorf("notices %+v", notices)
	}
	if b.Summary()[0].Count != 2 || b.Tally().Refused != 3 || len(b.repeats(t)) != 5 {
		t.Errorf("summary %+v of %d, file %s", b.Summary(), b.Tally().Refused, &b.file)
	}
}

func TestAbsentNamesAreToldOnlyToTheProgram(t *testing.T) {
	b := newBench()
	b.Record(denied("/real"))
	for i := range 2 * maxFolds {
		ghost := denied(fmt.Sprint("/", i))
		ghost.Absent = true
		b.Record(ghost)
	}
	if lines := len(b.repeats(t)); lines != 1 || len(b.Tally().Tried) != 1 || b.Tally().Refused != 1 || len(b.logged.Entries) != 1 {
		t.Errorf("%d lines, and tried %+v", lines, b.Tally().Tried)
	}
	if got := bytes.Count(b.Refusals(), []byte("\n")); got != maxFolds {
		t.Errorf("the program is told of %d", got)
	}
}
