package tables_test

import (
	"fmt"
	"log"
	"path"

	"github.com/denyfs/denyfs/tables"
)

// Package homeview does the placing for a real machine. Here it is done by hand.
func Example() {
	row, err := tables.Parse(tables.Deny, "Edit(/db/*.sql)", tables.Origin{Source: "rules.json:3"})
	if err != nil {
		log.Fatal(err)
	}
	patterns, err := tables.Expand([]tables.Row{row})
	if err != nil {
		log.Fatal(err)
	}
	pattern := &patterns[0][0]
	compiled, err := tables.Compile("/shop", []tables.Placed{{Row: &row, Pattern: pattern, Head: path.Join("/shop", pattern.Head)}})
	if err != nil {
		log.Fatal(err)
	}

	file := compiled.At("/shop/db").Step("001.SQL")
	fmt.Println(file.Match(tables.Read, false).Deny == nil)
	fmt.Println(file.Match(tables.Write, false).Deny.Source)
	// Output:
	// true
	// rules.json:3
}
