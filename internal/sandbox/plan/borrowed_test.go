package plan

import (
	"slices"
	"strings"
	"testing"

	"github.com/denyfs/denyfs/homeview"
	"github.com/denyfs/denyfs/tables"
)

func TestBorrowedRowsPassOverTheToolchainsAndDownloadsThatAreShown(t *testing.T) {
	home := t.TempDir()
	row, err := tables.Parse(tables.Deny, "Read(~/*)", tables.Origin{Kind: tables.ForTools})
	if err != nil {
		t.Fatal(err)
	}
	placement, err := homeview.NewPlacer(homeview.Config{Project: t.TempDir(), Home: home}).Place(t.Context(), append(tables.PassedOver(), row))
	if err != nil {
		t.Fatal(err)
	}
	for _, listed := range slices.Concat(homeEntries, downloads, onSomeMachines) {
		for word := range strings.FieldsSeq(listed.paths) {
			rest, inHome := strings.CutPrefix(word, "~")
			if inHome && listed.access.anchoredOnly && placement.Find(t.Context(), home+rest+"/x").Match(tables.Write, false).Deny != nil {
				t.Errorf("%s is missing from the list in tables/borrowed.go", word)
			}
		}
	}
}
