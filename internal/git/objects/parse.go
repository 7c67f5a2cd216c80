package objects

import (
	"bytes"
	"strings"
)

// Links returns the objects that a commit or a tag names: first its tree or what is tagged, then any parents.
func Links(data []byte) []ID {
	const most = 16 // An octopus may have more. They are left out.
	var ids []ID
	for line := range bytes.Lines(data) {
		field, text, _ := strings.Cut(string(line[:min(len(line), 80)]), " ")
		id, ok := ParseID(strings.TrimSuffix(text, "\n"))
		expected := field == "parent" && len(ids) > 0 || (field == "tree" || field == "object") && len(ids) == 0
		if !ok || !expected || len(ids) == most {
			break
		}
		ids = append(ids, id)
	}
	return ids
}

// A TreeEntry is one name in a tree. Its slices are the tree's.
type TreeEntry struct {
	// Raw is the whole entry, as the tree has it.
	Raw, Name, ID []byte
	// Kind is Commit for a submodule.
	Kind Kind
}

// FirstEntry reads the entry at the start of what is left of a tree. It reports false at the end, or if there is none.
func FirstEntry(tree []byte, idSize int) (TreeEntry, bool) {
	const typeBits, folder, submodule = 0o170000, 0o040000, 0o160000
	mode, space := 0, 0
	for ; space < len(tree) && '0' <= tree[space] && tree[space] <= '7'; space++ {
		mode = mode<<3 | int(tree[space]-'0')
	}
	end := bytes.IndexByte(tree, 0)
	if space == 0 || end <= space+1 || tree[space] != ' ' || end+1+idSize > len(tree) {
		return TreeEntry{}, false
	}
	e := TreeEntry{Raw: tree[:end+1+idSize], Name: tree[space+1 : end], ID: tree[end+1 : end+1+idSize], Kind: Blob}
	switch mode & typeBits {
	case folder:
		e.Kind = Tree
	case submodule:
		e.Kind = Commit
	}
	return e, true
}

// Compare orders two entries as a tree does, in which a folder's name ends in a slash.
func (e *TreeEntry) Compare(other *TreeEntry) int {
	shared := min(len(e.Name), len(other.Name))
	if order := bytes.Compare(e.Name[:shared], other.Name[:shared]); order != 0 {
		return order
	}
	return e.byteAt(shared) - other.byteAt(shared)
}

func (e *TreeEntry) byteAt(i int) int {
	switch {
	case i < len(e.Name):
		return int(e.Name[i])
	case e.Kind == Tree:
		return '/'
	}
	return 0
}
