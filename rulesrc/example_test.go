package rulesrc_test

import (
	"context"
	"fmt"
	"log"

	"github.com/denyfs/denyfs/rulesrc"
	"github.com/denyfs/denyfs/tables"
)

// policy stands for rules that an agent runner keeps in its own database.
type policy struct{ text string }

func (p policy) Name() string { return "team policy" }

func (p policy) Read(context.Context) (rulesrc.Document, error) {
	return rulesrc.Document{Text: []byte(p.text)}, nil
}

func ExampleStore() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	rules, err := rulesrc.Open(ctx, rulesrc.Config{
		Root:       "/",
		NoDiscover: true,
		Stores:     []rulesrc.Store{policy{`{"permissions": {"deny": ["Read(*.pem)"]}}`}},
	})
	if err != nil {
		log.Panic(err)
	}
	go rules.Watch(ctx)

	// Take one snapshot for each operation.
	snapshot, err := rules.Current(ctx)
	if err != nil {
		log.Panic(err)
	}
	row := snapshot.Placement.Find(ctx, "/shop/tls.pem").Match(tables.Read, false).Deny
	fmt.Println(row.Rule, "from", row.Source)
	// Output: Read(*.pem) from team policy:1
}
