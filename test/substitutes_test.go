package test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/denyfs/denyfs/fs"
	"github.com/denyfs/denyfs/tables"
)

// substitutes backs a few names of a source, by their first word.
type substitutes struct{ source, store string }

type text struct{ *strings.Reader }

func (text) Close() error { return nil }

func (s substitutes) backing(at *tables.Subject) *tables.Substitute {
	made := &tables.Stat{Identity: tables.Identity{Ino: 99}, Mode: syscall.S_IFREG | 0o444, Nlink: 1, Size: 4, Born: time.Unix(1, 0)}
	switch word, _, _ := strings.Cut(filepath.Base(at.Path), "-"); {
	case word == "stored" && at.Stored == "":
		return &tables.Substitute{Folder: s.store}
	case word == "made":
		return &tables.Substitute{Stat: made, Listed: true, Open: func() (tables.Content, error) { return text{strings.NewReader("made")}, nil }}
	case word == "imagined":
		made.Mode = syscall.S_IFDIR | 0o555
		return &tables.Substitute{Stat: made, Listed: true}
	case word == "nothing":
		return &tables.Substitute{}
	}
	return nil
}

func (s substitutes) Judge(_ context.Context, op *tables.Operation) tables.Ruling {
	ruling := tables.Ruling{Allowed: true, Substitute: s.backing(&op.Subject), ToSubstitute: s.backing(&op.To)}
	ruling.Entry = func(at *tables.Subject) tables.Ruling { return tables.Ruling{Allowed: true, Substitute: s.backing(at)} }
	switch op.Path {
	case s.source:
		ruling.Extra = []string{"stored-new", "stored-folder", "made-a", "imagined"}
	case s.source + "/imagined":
		ruling.Extra = []string{"made-inside"}
	}
	return ruling
}

func TestSubstitutesNeverTouchTheSource(t *testing.T) {
	each(t, func(w *world) {
		store := w.tmp + "/store"
		w.files("stored-old", "made-a", "nothing")
		w.put(w.src+"/plain", "plain")
		w.put(store+"/stored-old", "old")
		server, err := fs.Mount(w.mnt, fs.Options{Source: w.src, Judge: substitutes{w.src, store}})
		w.must(err)
		defer server.Close()
		w.equal("the view", w.sh(w.mnt, `
			cat stored-old made-a imagined/made-inside; test ! -e nothing; test ! -e stored-new
			echo more >> stored-old; echo new > stored-new; chmod 600 stored-new; cp made-a copy; flock made-a true
			mkdir -p stored-folder/a; (cd stored-folder/a; echo deep > f; mv f g; ln g h); mv stored-folder/a stored-folder/b
			exec 3< stored-new; mv stored-new stored-folder/moved; stat -L -c %a /dev/fd/3
			ls . imagined; cat stored-folder/b/h stored-folder/moved
			for refused in 'echo x > made-a' 'echo x > nothing' 'mv plain made-a' 'mv made-a out' 'ln stored-old link' 'ln plain stored-link' 'ln made-a link'; do
				if (eval "$refused") 2> /dev/null; then echo "allowed: $refused"; fi
			done
			rm -f made-a; rm -r stored-folder/b`),
			"oldmademade600\n.:\ncopy\nimagined\nmade-a\nplain\nstored-folder\nstored-old\n\nimagined:\nmade-inside\ndeep\nnew\n")
		w.equal("the source", w.sh(w.src, "grep -r '' | sort"), "copy:made\nmade-a:"+secret+"\nnothing:"+secret+"\nplain:plain\nstored-old:"+secret+"\n")
		w.equal("the store", w.sh(store, "grep -r '' | sort"), "stored-folder/moved:new\nstored-old:oldmore\n")

		w.must(saveByRename(store+"/stored-old", "another run's"))
		w.equal("after a change in the store", w.sh(w.mnt, "cat stored-old"), "another run's")
		w.must(os.Remove(store + "/stored-old"))
		w.sh(w.mnt, "! cat stored-old 2> /dev/null")
	})
}
