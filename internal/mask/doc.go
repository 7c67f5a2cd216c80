// Package mask takes the secrets out of a file's text. It does no I/O.
//
// A mask is made of what is known to be harmless, and never by striking out what looks secret.
// No error quotes the text, since a program in the view reads the sentence.
package mask

const (
	// Text stands for every value that was taken out.
	Text = "masked-by-denyfs"
	// MaxSize is the largest file that is masked.
	MaxSize = 1 << 20
)

const byteOrderMark = "\ufeff"
