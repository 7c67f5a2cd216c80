package gitfiles

import (
	"encoding/hex"
)

// ObjectID is the raw SHA-1 or SHA-256 name of a git object.
type ObjectID string

// String spells the id as git does.
func (id ObjectID) String() string { return hex.EncodeToString([]byte(id)) }
