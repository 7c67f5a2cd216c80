package places

import (
	"reflect"
	"testing"

	"github.com/denyfs/denyfs/internal/host"
)

func TestOriginsOfBindMounts(t *testing.T) {
	table := newTable("/work", host.MountTable{
		{Major: 8, Root: "/", Mountpoint: "/"},
		{Major: 9, Root: "/@home", Mountpoint: "/home"},
		{Major: 9, Root: "/@home/me/.ssh/old", Mountpoint: "/work/keys"},
		{Major: 9, Root: "/@homes", Mountpoint: "/work/unrelated"},
		{Major: 8, Root: "/work/secrets", Mountpoint: "/work/copy"},
		{Major: 8, Root: "/work/secrets", Mountpoint: "/elsewhere"},
		{Minor: 4, Root: "net:[1]", Mountpoint: "/work/ns"},
	})
	want := map[string][]string{"/work/keys": {"/home/me/.ssh/old"}, "/work/copy": {"/work/secrets", "/elsewhere"}}
	if !reflect.DeepEqual(table.origins, want) {
		t.Errorf("origins %v, want %v", table.origins, want)
	}
	if table.Holding("/work/keys/a") != table.Holding("/home") || table.Holding("/work/keysake") != table.Holding("/") {
		t.Error("a path is on the wrong filesystem")
	}
}
