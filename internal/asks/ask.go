// Package asks keeps the asks that wait for a person, and that person's answers.
//
// Files in the state folder are the whole protocol between mounts, which hold a
// Desk, and the commands that answer, which hold a Park:
//
//	asks/parked/KEY          the entry for one path and face
//	asks/desks/SESSION.ID/   a running mount's approvals, locked while it lives
//	asks/next/SESSION/       approvals that wait for the session's next mount
//	asks/watchers/           locked while someone is there to answer
//
// The kernel drops a process's locks however it ends, so an approval cannot
// outlive its mount.
package asks

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/denyfs/denyfs/internal/git/gitfiles"
)

// Ask is one question for a person.
type Ask struct {
	// Path, Face and Changes are exactly what an approval covers.
	Path string `json:"path"`
	Face string `json:"face"` // "read" or "write"
	// Changes are the settings that a new git config would bring in.
	Changes []gitfiles.Change `json:"changes,omitempty"`

	// The rest is only shown to the person. Nothing is decided by it.
	Class   string `json:"class"`
	Op      string `json:"op,omitempty"`
	Rule    string `json:"rule,omitempty"`
	Source  string `json:"source,omitempty"`
	Reason  string `json:"reason,omitempty"`
	Program string `json:"program,omitempty"`
	// Diff has the lines of the latest change whose content was known. The next try may bring another.
	Diff []string `json:"diff,omitempty"`
}

// Parked is an ask that waits for an answer.
type Parked struct {
	// ID is random, and never comes to stand for another ask.
	ID string `json:"id"`
	Ask
	Session string    `json:"session"`
	Time    time.Time `json:"time"`
}

// Answer is what a person says to an ask. The zero Answer refuses.
type Answer int

// The answers.
const (
	No         Answer = iota
	Once              // approves one operation
	ForSession        // approves until the session's mount ends
)

// entryKey names the entry for the ask's path and face.
func (a Ask) entryKey() string { return digest(a.Path, a.Face) }

// approvalKey names all that an approval of the ask covers.
func (a Ask) approvalKey() string {
	parts := []string{a.Path, a.Face}
	for _, change := range a.Changes {
		parts = append(parts, change.Key, change.Value)
	}
	return digest(parts...)
}

// digest makes a file name that no other list of texts has.
func digest(parts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

// Respelled returns a copy with spell applied to each of its texts.
func (p Parked) Respelled(spell func(string) string) Parked {
	p.Changes, p.Diff = slices.Clone(p.Changes), slices.Clone(p.Diff)
	texts := []*string{&p.ID, &p.Path, &p.Face, &p.Class, &p.Op, &p.Rule, &p.Source, &p.Reason, &p.Program, &p.Session}
	for i := range p.Changes {
		texts = append(texts, &p.Changes[i].Key, &p.Changes[i].Value)
	}
	for i := range p.Diff {
		texts = append(texts, &p.Diff[i])
	}
	for _, text := range texts {
		*text = spell(*text)
	}
	return p
}
