//go:build manpages

package main

import (
	"os"
	"strings"
	"testing"
)

func TestManPagesHaveTheFlags(t *testing.T) {
	folder, root := t.TempDir(), newRootCommand()
	root.SetArgs([]string{"manpages", folder})
	if err := root.Execute(); err != nil {
		t.Fatal(err)
	}
	if page, err := os.ReadFile(folder + "/denyfs-mount.1"); !strings.Contains(string(page), "allow-other") {
		t.Errorf("the page for mount is %q (%v)", page, err)
	}
}
