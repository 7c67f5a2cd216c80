package homeview_test

import (
	"context"
	"fmt"
	"log"

	"github.com/denyfs/denyfs/homeview"
	"github.com/denyfs/denyfs/tables"
)

func Example() {
	ctx := context.Background()
	row, err := tables.Parse(tables.Deny, "Read(~/vault)", tables.Origin{Source: "--deny"})
	if err != nil {
		log.Fatal(err)
	}
	placer := homeview.NewPlacer(homeview.Config{Project: "/srv/shop", Home: "/srv/me"})
	placement, err := placer.Place(ctx, []tables.Row{row})
	if err != nil {
		log.Fatal(err)
	}

	const path = "/srv/me/vault/key"
	spot := placement.Retry(ctx).Find(ctx, path)
	if spot.Unread() != "" {
		log.Fatal(homeview.UnreadSentence(tables.Read, path, spot.Unread()))
	}
	fmt.Println(spot.Match(tables.Read, false).Deny.Rule)
	// Output: Read(~/vault)
}

func ExampleUnreadSentence() {
	fmt.Println(homeview.UnreadSentence(tables.Write, "/srv/shop/a", "/net"))
	// Output: Refused to write `/srv/shop/a`: the identity of `/net` could not be read, so the write deny rules anchored at a home could not be checked.
}
