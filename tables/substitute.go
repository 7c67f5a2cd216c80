package tables

import (
	"bytes"
	"io"
)

// A Substitute backs a name in the view in place of the source's file, which is then neither read nor changed.
// It is one of three things: a file in a store, something that denyfs has made up, or, if it is zero, nothing.
//
// Of the changes to what is not in a store, only its removal can be allowed, or its making if it is empty and has
// an Open. They succeed, and touch no disk. A write to the file that was made fails.
type Substitute struct {
	// Folder is the canonical path of a folder in a store. Its entry of the same name, or the lack of one, takes
	// the name's place with all that is below it. The rest of the ruling does not count: the operation is
	// judged again on what is found there, with Subject.Stored set. Nothing can be linked into or out of a store.
	Folder string

	// Stat describes a file or folder that is on no disk. Its Born, if set, must change whenever the bytes do,
	// and lets the kernel keep them. A folder holds only the Extra names of its listing.
	Stat *Stat
	// Open gives one reader the file's bytes. Without it the file is a stand-in, which has only attributes.
	Open func() (Content, error)
	// SameAs, if set, is the path of a file that has the same bytes as Open gives, and that nothing changes.
	// For as long as that is there, the kernel may read it instead. It needs Born.
	SameAs string
	// Listed has it shown in its folder's listing.
	Listed bool
	// Steady says that it changes only with its name on the disk, or when the judge has the caches dropped.
	// So the kernel may keep its name and attributes. Each open is judged all the same.
	Steady bool
}

// Content is the bytes of a substitute, for as long as a program has it open. It is read from many threads at once.
type Content interface {
	io.ReaderAt
	io.Closer
}

// Bytes returns a substitute that holds text. It sets the size in st.
func Bytes(st Stat, text []byte, listed bool) *Substitute {
	st.Size = int64(len(text))
	return &Substitute{Stat: &st, Listed: listed, Open: func() (Content, error) { return heldBytes{bytes.NewReader(text)}, nil }}
}

type heldBytes struct{ *bytes.Reader }

func (heldBytes) Close() error { return nil }
