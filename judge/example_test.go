package judge_test

import (
	"context"
	"fmt"
	"log"

	"github.com/denyfs/denyfs/judge"
	"github.com/denyfs/denyfs/rulesrc"
	"github.com/denyfs/denyfs/tables"
)

func Example() {
	ctx := context.Background()
	rules, err := rulesrc.Open(ctx, rulesrc.Config{Root: "/", Deny: []string{"Edit(go.mod)"}, NoDiscover: true})
	if err != nil {
		log.Fatal(err)
	}
	j, err := judge.New(judge.Options{Source: "/", Rules: rules})
	if err != nil {
		log.Fatal(err)
	}
	defer j.Close()

	fmt.Println(j.Check(ctx, "/shop/go.mod", tables.Read).Verdict)
	fmt.Println(j.Check(ctx, "/shop/go.mod", tables.Write).Sentence)
	// Output:
	// allow
	// Refused to write `/shop/go.mod`: the rule `Edit(go.mod)` (--deny) denies it. If it is needed, a person can change that rule.
}
