package fs

import (
	"context"
	"testing"

	"github.com/denyfs/denyfs/tables"
)

type lenient struct{}

func (lenient) Judge(context.Context, *tables.Operation) tables.Ruling {
	return tables.Ruling{Allowed: true, Entry: func(*tables.Subject) tables.Ruling { return tables.Ruling{Allowed: true} }}
}

// The kernel can forget a file and keep its folder's listing, and no ruling on the nodes would then cover that name.
func TestNewRulesDropAListingThatHasAForgottenName(t *testing.T) {
	b := new(rig)
	b.start(t, lenient{})
	isDropped := func() bool {
		r := &folderReview{fs: b.filesystem, dir: b.nodes.byID[b.d], change: &change{whole: true, verdicts: true}}
		r.run()
		return r.relist
	}
	if isDropped() {
		t.Error("a listing of which nothing has changed is dropped")
	}
	b.Forget(b.f, 1)
	if !isDropped() {
		t.Error("the listing is kept")
	}
}
