package asks

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"testing"
)

func listed(t *testing.T, park *Park) []Parked {
	t.Helper()
	parked, problems := park.List()
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	return parked
}

func write(t *testing.T, file string, data []byte) {
	t.Helper()
	if err := os.WriteFile(file, data, 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestAnAskIsParkedOnceAsFirstRaised(t *testing.T) {
	desk := open(t, t.TempDir(), "s")
	again := goMod
	again.Class = "mandate"
	first, second := must(desk.Park(goMod)), must(desk.Park(again))
	if got := listed(t, desk.park); first != second || len(got) != 1 || got[0].ID != first || got[0].Class != goMod.Class {
		t.Errorf("ids %s and %s, listed %+v", first, second, got)
	}
}

func TestSessionsShareTheMandateButNotTheAnswer(t *testing.T) {
	state := t.TempDir()
	one, two := open(t, state, "one"), open(t, state, "two")
	must(one.Park(goMod))
	if !two.park.Parked(goMod) {
		t.Error("another session does not see the mandate")
	}
	answer(two, goMod, ForSession)
	if got := listed(t, one.park); len(got) != 1 || got[0].Session != "one" || one.Approved(goMod) {
		t.Errorf("listed %+v", got)
	}
}

func TestAnIDApprovesOnlyTheChangesThatItShowed(t *testing.T) {
	desk := open(t, t.TempDir(), "s")
	shown, later := must(desk.Park(pager("less"))), must(desk.Park(pager("./evil")))
	if got := listed(t, desk.park); shown == later || len(got) != 1 || got[0].ID != later {
		t.Fatalf("ids %s and %s, listed %+v", shown, later, got)
	}
	must(desk.park.Answer(shown, ForSession))
	both, inPlace := pager("less"), pager("less")
	both.Changes, inPlace.Changes = append(both.Changes, pager("./evil").Changes...), nil
	if !desk.Approved(pager("less")) || desk.Approved(pager("./evil")) || desk.Approved(both) || desk.Approved(inPlace) {
		t.Error("the approval must cover core.pager=less, and only that")
	}
	if _, err := desk.park.Answer(shown, ForSession); !errors.Is(err, ErrNotParked) {
		t.Errorf("a second answer gave %v", err)
	}
	answer(desk, pager("more"), No)
	if got := listed(t, desk.park); len(got) != 0 {
		t.Errorf("superseded asks came back: %+v", got)
	}
}

func TestMountsParkAtOnce(t *testing.T) {
	state := t.TempDir()
	const paths = 10
	var ids sync.Map
	var group sync.WaitGroup
	for range 4 {
		desk := open(t, state, "s")
		group.Go(func() {
			for i := range paths {
				id := must(desk.Park(Ask{Path: strconv.Itoa(i), Face: "read"}))
				if first, _ := ids.LoadOrStore(i, id); first != id {
					t.Errorf("path %d has ids %s and %s", i, first, id)
				}
			}
		})
	}
	group.Wait()
	if got := listed(t, NewPark(state)); len(got) != paths {
		t.Errorf("listed %d asks", len(got))
	}
}

func TestParkIsBounded(t *testing.T) {
	desk := open(t, t.TempDir(), "s")
	for i := range MaxAsksPerEntry + 2 {
		must(desk.Park(pager(strconv.Itoa(i))))
	}
	if entry := must(load(desk.park.entryFile(pager("")), Ask.entryKey)); len(entry.Asks) != MaxAsksPerEntry {
		t.Errorf("the entry has %d asks", len(entry.Asks))
	}
	if _, err := desk.Park(pager(strings.Repeat("x", MaxChangeBytes))); !errors.Is(err, ErrTooLong) {
		t.Errorf("long changes gave %v", err)
	}
	for i := range MaxEntries - 1 {
		write(t, filepath.Join(desk.park.parkedFolder(), strconv.Itoa(i)), nil)
	}
	if _, err := desk.Park(goMod); !errors.Is(err, ErrFull) || !desk.park.Parked(pager("")) {
		t.Errorf("a full park gave %v", err)
	}
	if count := must(desk.park.RefuseAll()); count != MaxEntries {
		t.Errorf("refused %d", count)
	}
	must(desk.Park(goMod))
}

func TestDamageIsReportedAndApprovesNothing(t *testing.T) {
	for name, damage := range map[string]func([]byte) []byte{
		"emptied":    func([]byte) []byte { return nil },
		"cut short":  func(b []byte) []byte { return b[:len(b)/2] },
		"other path": func(b []byte) []byte { return bytes.ReplaceAll(b, []byte("go.mod"), []byte("go.sum")) },
		"no version": func(b []byte) []byte { return bytes.ReplaceAll(b, []byte("version"), []byte("v")) },
	} {
		t.Run(name, func(t *testing.T) {
			desk := open(t, t.TempDir(), "s")
			answer(desk, goMod, ForSession)
			id := must(desk.Park(goMod))
			must(desk.Park(pager("less")))
			for _, file := range []string{desk.park.entryFile(goMod), filepath.Join(desk.folder, goMod.approvalKey())} {
				write(t, file, damage(must(os.ReadFile(file))))
			}
			if _, err := desk.park.Answer(id, ForSession); !errors.Is(err, errCorrupt) || desk.Approved(goMod) || !desk.park.Parked(goMod) {
				t.Errorf("answering gave %v", err)
			}
			must(desk.Park(goMod))
			if parked, problems := desk.park.List(); len(parked) != 2 || len(problems) != 1 {
				t.Errorf("listed %+v and %v", parked, problems)
			}
		})
	}
}

func TestANewerFormatIsLeftAlone(t *testing.T) {
	desk := open(t, t.TempDir(), "s")
	must(desk.Park(goMod))
	file, newer := desk.park.entryFile(goMod), fmt.Appendf(nil, `{"version":%d}`, formatVersion+1)
	write(t, file, newer)
	if _, err := desk.Park(goMod); err == nil || !bytes.Equal(must(os.ReadFile(file)), newer) {
		t.Errorf("parking gave %v", err)
	}
}

func FuzzStoredFormat(f *testing.F) {
	f.Add("/p/\xff\\x\"\n")
	f.Add(`{"version":1,"asks":[{"id":"1","path":"\\"}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		a := pager(text)
		a.Path = text
		if s, err := decode([]byte(text), "no key", Ask.entryKey); err == nil {
			t.Fatalf("%q gave %+v", text, s)
		}
		data := must(stored{Asks: []Parked{{ID: "1", Ask: a}}}.encode())
		if s, err := decode(data, a.entryKey(), Ask.entryKey); err != nil || !reflect.DeepEqual(s.Asks[0].Ask, a) {
			t.Fatalf("%q came back as %+v, %v", text, s, err)
		}
	})
}
