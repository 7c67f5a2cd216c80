package fs_test

import (
	"context"
	"log"

	"github.com/denyfs/denyfs/fs"
	"github.com/denyfs/denyfs/judge"
	"github.com/denyfs/denyfs/rulesrc"
)

// This shows /srv/shop at /mnt/view without its keys, follows edits to the rules, and returns when the view is unmounted or ctx ends.
func Example() {
	if err := serve(context.Background(), "/srv/shop", "/mnt/view"); err != nil {
		log.Fatal(err)
	}
}

func serve(ctx context.Context, source, point string) error {
	rules, err := rulesrc.Open(ctx, rulesrc.Config{Root: source, Mountpoint: point, Deny: []string{"Read(*.key)"}, GitPlaces: judge.FindGitPlaces})
	if err != nil {
		return err
	}
	j, err := judge.New(judge.Options{Source: source, Mountpoint: point, Rules: rules})
	if err != nil {
		return err
	}
	defer j.Close()
	server, err := fs.Mount(point, fs.Options{Source: source, Judge: j})
	if err != nil {
		return err
	}
	select {
	case <-server.Done():
	case <-ctx.Done():
	}
	return server.Close()
}
