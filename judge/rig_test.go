package judge

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/homeview"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/rulesrc"
	"github.com/denyfs/denyfs/tables"
)

// A rig is a judge over a scratch tree, asked as a filesystem would ask it.
type rig struct {
	testing.TB
	tmp, src, home string
	options        Options
	judge          *Judge
	snapshot       atomic.Pointer[rulesrc.Snapshot]
	// ahead is how far the judge's clock runs ahead of the disk's.
	ahead atomic.Int64

	mu      sync.Mutex
	records []Record
}

func newRig(t testing.TB) *rig {
	tmp, err := filepath.EvalSymlinks(t.TempDir())
	r := &rig{TB: t, tmp: tmp, src: tmp + "/src", home: tmp + "/home"}
	r.must(err)
	r.must(os.Mkdir(r.src, 0o755))
	r.must(os.Mkdir(r.home, 0o755))
	r.options = Options{
		Source: r.src, Mountpoint: tmp + "/mnt", Rules: r, StateDir: tmp + "/state", Session: "test",
		Now: func() time.Time { return time.Now().Add(time.Duration(r.ahead.Load())) },
		Report: func(record Record) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.records = append(r.records, record)
		},
	}
	return r
}

func (r *rig) Current(context.Context) (*rulesrc.Snapshot, error) {
	if snapshot := r.snapshot.Load(); snapshot != nil {
		return snapshot, nil
	}
	return nil, rulesrc.ErrNotReady
}

// start makes the judge. A rule denies, unless "ask " or "allow " comes before it.
func (r *rig) start(rules ...string) *rig {
	r.Helper()
	r.setRules(rules...)
	judge, err := New(r.options)
	r.must(err)
	r.judge = judge
	r.Cleanup(func() { _ = judge.Close() })
	return r
}

func (r *rig) setRules(rules ...string) {
	r.Helper()
	rows, err := tables.Builtin(nil)
	r.must(err)
	for _, rule := range rules {
		effect := tables.Deny
		for _, other := range []tables.Effect{tables.Ask, tables.Allow, tables.Mask} {
			if rest, ok := strings.CutPrefix(rule, other.String()+" "); ok {
				effect, rule = other, rest
			}
		}
		row, err := tables.Parse(effect, rule, tables.Origin{Source: "rules.json:7", File: "rules.json"})
		r.must(err)
		rows = append(rows, row)
	}
	noAccount := homeview.System{Account: func() (string, error) { return "", nil }}
	placement, err := homeview.NewPlacer(homeview.Config{Project: r.src, Home: r.home, System: noAccount}).Place(r.Context(), rows)
	r.must(err)
	r.snapshot.Store(&rulesrc.Snapshot{Placement: placement})
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) pass(d time.Duration) { r.ahead.Add(int64(d)) }

// sh runs a script in the source. Its put makes files that hold their own names.
func (r *rig) sh(script string) {
	r.Helper()
	const prelude = `put() { for f; do mkdir -p "$(dirname "$f")"; echo "$f" > "$f"; done; }
		commit() { git init -q -b main; git add -Af; git commit -qm all; }
		`
	cmd := exec.Command("bash", "-ec", prelude+script)
	cmd.Dir = r.src
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + r.home, "GIT_CONFIG_NOSYSTEM=1", "EMAIL=t@example.com",
		"GIT_AUTHOR_NAME=t", "GIT_COMMITTER_NAME=t"}
	if out, err := cmd.CombinedOutput(); err != nil {
		r.Fatalf("%s: %v\n%s", script, err, out)
	}
}

// closedFile is a file that nothing has open for writing.
type closedFile struct{ tables.File }

func (closedFile) Writing() bool { return false }

func (r *rig) subject(name string) tables.Subject {
	s := tables.Subject{Path: filepath.Join(r.src, name)}
	var disk *host.Tree
	if s.Stat, _ = disk.Lstat(s.Path); s.Stat != nil {
		s.File = closedFile{disk.Subject(s.Path, s.Stat).File}
	}
	for folder := s.Path; folder != r.options.Source; {
		folder = filepath.Dir(folder)
		var id tables.Identity
		if st, _ := disk.Lstat(folder); st.IsDir() {
			id = st.Identity
		}
		s.Folders = append([]tables.Identity{id}, s.Folders...)
	}
	return s
}

// op makes an operation from words: a verb, a name in the source, and a second name or a text.
func (r *rig) op(words string) *tables.Operation {
	verb, rest, _ := strings.Cut(words, " ")
	name, more, _ := strings.Cut(rest, " ")
	op := &tables.Operation{Op: tables.Op(verb), Subject: r.subject(name)}
	switch verb {
	case "read":
		op.Op = tables.OpOpen
	case "append":
		op.Op, op.Flags = tables.OpOpen, unix.O_WRONLY|unix.O_APPEND
	case "update":
		op.Op, op.Flags = tables.OpOpen, unix.O_RDWR
	case "empty":
		op.Op, op.Flags = tables.OpOpen, unix.O_WRONLY|unix.O_TRUNC
	case "create":
		op.Flags = unix.O_WRONLY
	case "exchange":
		op.Op, op.Flags, op.To = tables.OpRename, unix.RENAME_EXCHANGE, r.subject(more)
	case "rename", "link":
		op.To = r.subject(more)
	case "symlink":
		op.Target = more
	case "readlink":
		op.Target, _ = os.Readlink(op.Path)
	case "write":
		op.Content, op.Size = []byte(more), int64(len(more))
	}
	return op
}

// rule judges as a filesystem does: again after each wait that ends well.
func (r *rig) rule(op *tables.Operation) tables.Ruling {
	for {
		ruling := r.judge.Judge(r.Context(), op)
		if ruling.Await == nil || !ruling.Await(r.Context()) {
			return ruling
		}
	}
}

func (r *rig) taken() []Record {
	r.mu.Lock()
	defer r.mu.Unlock()
	records := r.records
	r.records = nil
	return records
}

// told judges an operation, and returns its ruling with the last thing reported.
func (r *rig) told(op *tables.Operation) (ruling tables.Ruling, last Record) {
	r.taken()
	ruling = r.rule(op)
	for _, record := range r.taken() {
		last = record
	}
	return ruling, last
}

// outcome is one of allowed, stand-in, hidden, refused, or a verdict that has a class or is no denial.
func (r *rig) outcome(op *tables.Operation) (string, Record) {
	ruling, record := r.told(op)
	switch {
	case record.Class != "":
		return string(record.Verdict) + " " + record.Class, record
	case ruling.Substitute != nil:
		return "stand-in", record
	case ruling.Allowed:
		return "allowed", record
	case record.Verdict != "deny":
		return string(record.Verdict), record
	case ruling.Hidden:
		return "hidden", record
	}
	return "refused", record
}

func (r *rig) expect(want string, ops ...string) {
	r.Helper()
	for _, words := range ops {
		if got, record := r.outcome(r.op(words)); got != want {
			r.Errorf("%s: %s, want %s. %s", words, got, want, record.Sentence)
		}
	}
}

func (r *rig) sentence(words string, parts ...string) string {
	r.Helper()
	_, record := r.told(r.op(words))
	for _, part := range parts {
		if !strings.Contains(record.Sentence, part) {
			r.Errorf("%s: %q is not in %q", words, part, record.Sentence)
		}
	}
	return record.Sentence
}
