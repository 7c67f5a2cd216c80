package test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// need is what an operation asks of one of its paths.
type need uint8

const (
	unused  need = iota
	reads        // it is there and may be read
	changes      // it is there and may be written
	makes        // it may be written, there or not
)

// modelOp is one kind of operation.
type modelOp struct {
	name     string
	at, to   need
	follows  bool // at's last segment is followed if it is a link
	rewrites bool // it changes no name if at is a file already
	do       func(c modelCall) (string, error)
}

// modelCall is an operation's arguments, with its paths in one of the folders.
type modelCall struct {
	at, to string
	target string // a link's text
	data   string // different in every call
	number int
}

var modelOps = []modelOp{
	{name: "read", at: reads, follows: true, do: func(c modelCall) (string, error) { return readAll(c.at) }},
	{name: "map", at: reads, follows: true, do: readMapped},
	{name: "readlink", at: reads, do: func(c modelCall) (string, error) { return os.Readlink(c.at) }},
	{name: "stat", at: reads, follows: true, do: statSummary},
	{name: "write", at: makes, follows: true, rewrites: true, do: writeWith(os.O_WRONLY | os.O_CREATE | os.O_TRUNC)},
	{name: "append", at: makes, follows: true, rewrites: true, do: writeWith(os.O_WRONLY | os.O_CREATE | os.O_APPEND)},
	{name: "overwrite", at: changes, follows: true, rewrites: true, do: writeWith(os.O_RDWR)},
	{name: "create", at: makes, do: writeWith(os.O_RDWR | os.O_CREATE | os.O_EXCL)},
	{name: "truncate", at: changes, follows: true, rewrites: true, do: silent(func(c modelCall) error { return os.Truncate(c.at, int64(c.number)) })},
	{name: "chmod", at: changes, follows: true, do: silent(func(c modelCall) error {
		return os.Chmod(c.at, []os.FileMode{0o755, 0o700, 0o555, 0o777}[c.number%4])
	})},
	{name: "touch", at: changes, follows: true, do: silent(func(c modelCall) error {
		return os.Chtimes(c.at, time.Time{}, time.Unix(int64(c.number), 1))
	})},
	{name: "setxattr", at: changes, do: silent(func(c modelCall) error { return unix.Lsetxattr(c.at, modelXattr, []byte(c.target), 0) })},
	{name: "mkdir", at: makes, do: silent(func(c modelCall) error { return os.Mkdir(c.at, 0o777) })},
	{name: "symlink", at: makes, do: silent(func(c modelCall) error { return os.Symlink(c.target, c.at) })},
	{name: "link", at: changes, to: makes, do: silent(func(c modelCall) error { return os.Link(c.at, c.to) })},
	{name: "unlink", at: changes, do: silent(func(c modelCall) error { return unix.Unlink(c.at) })},
	{name: "rmdir", at: changes, do: silent(func(c modelCall) error { return unix.Rmdir(c.at) })},
	{name: "rename", at: changes, to: makes, do: renameWith(0)},
	{name: "rename-noreplace", at: changes, to: makes, do: renameWith(unix.RENAME_NOREPLACE)},
	{name: "exchange", at: changes, to: changes, do: renameWith(unix.RENAME_EXCHANGE)},
}

func opNamed(name string) modelOp {
	return modelOps[slices.IndexFunc(modelOps, func(op modelOp) bool { return op.name == name })]
}

// modelResult is how an operation ended.
type modelResult struct {
	output string
	errno  syscall.Errno
}

func (r modelResult) String() string { return abridged(r.output) + ", " + r.errno.Error() }

func (op modelOp) in(root string, c modelCall) modelResult {
	c.at, c.to = root+"/"+c.at, root+"/"+c.to
	output, err := op.do(c)
	return modelResult{output, errnoOf(err)}
}

func (op modelOp) moves() bool { return op.to != unused && op.name != "link" }

func silent(do func(modelCall) error) func(modelCall) (string, error) {
	return func(c modelCall) (string, error) { return "", do(c) }
}

func renameWith(flags uint) func(modelCall) (string, error) {
	return silent(func(c modelCall) error { return unix.Renameat2(unix.AT_FDCWD, c.at, unix.AT_FDCWD, c.to, flags) })
}

func writeWith(flags int) func(modelCall) (string, error) {
	return silent(func(c modelCall) error {
		file, err := os.OpenFile(c.at, flags, 0o666)
		if err != nil {
			return err
		}
		_, err = file.WriteString(c.data)
		return errors.Join(err, file.Close())
	})
}

func readMapped(c modelCall) (string, error) {
	file, err := os.Open(c.at)
	if err != nil {
		return "", err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || info.IsDir() || info.Size() == 0 {
		return "", err
	}
	pages, err := unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_PRIVATE)
	if err != nil {
		return "", err
	}
	content := string(pages)
	return content, unix.Munmap(pages)
}

func statSummary(c modelCall) (string, error) {
	info, err := os.Stat(c.at)
	if err != nil {
		return "", err
	}
	if info.IsDir() {
		return info.Mode().String(), nil
	}
	return fmt.Sprint(info.Mode(), info.Size()), nil
}

// modelData is unlike any other call's. Its sizes lie on both sides of a page, and of the size up to which files are cached at open.
func modelData(serial, size int) string {
	return strings.Repeat(fmt.Sprintf("<%06d>", serial), []int{1, 1, 1, 2, 3, 512, 700, 33_000}[size])
}

// errnoOf is 0 for success.
func errnoOf(err error) syscall.Errno {
	errno, known := errors.AsType[syscall.Errno](err)
	if err != nil && !known {
		panic(err)
	}
	return errno
}
