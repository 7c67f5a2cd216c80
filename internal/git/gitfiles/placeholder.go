package gitfiles

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

const withheld = " withheld by denyfs"

// MaxPlaceholder is the length of the longest placeholder.
const MaxPlaceholder = 2*sha256.Size + len(withheld) + len("\r\n")

// Placeholder is what a withheld blob reads as.
func Placeholder(id ObjectID) []byte { return []byte(id.String() + withheld + "\n") }

// ParsePlaceholder returns the blob that text stands for. git may have ended the line with CRLF as it checked it out.
func ParsePlaceholder(text []byte) (id ObjectID, ok bool) {
	if len(text) > MaxPlaceholder {
		return "", false
	}
	digits, end, found := strings.Cut(string(text), withheld)
	raw, err := hex.DecodeString(digits)
	if !found || end != "\n" && end != "\r\n" || err != nil || len(raw) != sha1.Size && len(raw) != sha256.Size {
		return "", false
	}
	return ObjectID(raw), true
}
