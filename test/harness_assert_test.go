package test

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"
)

// shown checks that each name is listed in the view, with the bytes that it has in the source.
func (w *world) shown(names ...string) {
	w.Helper()
	for _, name := range names {
		got, err := os.ReadFile(w.mnt + "/" + name)
		if want := w.read(w.src + "/" + name); err != nil || string(got) != want {
			w.Errorf("%q reads as %q (%v), want %q", name, got, err, want)
		}
		if !w.listed(name) {
			w.Errorf("%q is not listed", name)
		}
	}
}

// hidden checks that each name is in the source, and that the view has no sign of it.
func (w *world) hidden(names ...string) {
	w.Helper()
	for _, name := range names {
		_, err := os.Lstat(w.src + "/" + name)
		w.must(err)
		_, err = os.Lstat(w.mnt + "/" + name)
		w.fails("stat of "+name, err, syscall.ENOENT)
		_, err = os.ReadFile(w.mnt + "/" + name)
		w.fails("read of "+name, err, syscall.ENOENT)
		if w.listed(name) {
			w.Errorf("%q is listed", name)
		}
	}
}

func (w *world) listed(name string) bool {
	entries, _ := os.ReadDir(filepath.Dir(w.mnt + "/" + name))
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return entry.Name() == filepath.Base(name) })
}

// readable reports whether a name can be read in the view.
func (w *world) readable(name string) bool {
	_, err := os.ReadFile(w.mnt + "/" + name)
	return err == nil
}

// refused checks that err is EACCES.
func (w *world) refused(what string, err error) {
	w.Helper()
	w.fails(what, err, syscall.EACCES)
}

func (w *world) fails(what string, err error, want syscall.Errno) {
	w.Helper()
	if !errors.Is(err, want) {
		w.Errorf("%s: got %v, want %v", what, err, want)
	}
}

func (w *world) equal(what string, got, want any) {
	w.Helper()
	if !reflect.DeepEqual(got, want) {
		w.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

// contains checks that text has each of parts in it.
func (w *world) contains(text string, parts ...string) {
	w.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.Errorf("%q is not in:\n%s", part, text)
		}
	}
}
