package denyfs_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/denyfs/denyfs"
	"github.com/denyfs/denyfs/tables"
)

// This shows /srv/shop at /mnt/view without its keys, until somebody unmounts it.
func ExampleMount() {
	config := denyfs.Config{Project: "/srv/shop", Mountpoint: "/mnt/view", Deny: []string{"Read(*.key)"}}
	view, err := denyfs.Mount(context.Background(), config)
	if err != nil {
		log.Fatal(err)
	}
	if err := view.Wait(); err != nil {
		log.Fatal(err)
	}
}

// This runs a project's tests with no network, and then prints what they were refused.
func ExampleRun() {
	config := denyfs.Config{Dir: "/srv/shop", Deny: []string{"Read(dumps/**)"}, Messages: os.Stderr}
	command := denyfs.Command{Args: []string{"npm", "test"}, Stdout: os.Stdout, Stderr: os.Stderr, NoNetwork: true}
	status, err := denyfs.Run(context.Background(), config, command)
	if err != nil {
		log.Print(err)
	}
	os.Exit(status)
}

func ExampleNewChecker() {
	ctx := context.Background()
	checker, err := denyfs.NewChecker(ctx, denyfs.Config{Deny: []string{"Read(//srv/keys)"}, NoDiscover: true})
	if err != nil {
		log.Fatal(err)
	}
	defer checker.Close()
	record := checker.Check(ctx, "/srv/keys", tables.Read)
	fmt.Println(record.Verdict, record.Cause, record.Rule)
	// Output: deny rule Read(//srv/keys)
}
