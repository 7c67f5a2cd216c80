package main

import (
	"encoding/json"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/denyfs/denyfs"
)

func TestEveryFlagOfRunCanBeSavedAndIsInTheSchema(t *testing.T) {
	var flags, tags []string
	newRunCommand().Flags().VisitAll(func(flag *pflag.Flag) {
		if flag.Name != "dry-run" {
			flags = append(flags, savedKey(flag.Name))
		}
	})
	for _, options := range []reflect.Type{reflect.TypeFor[denyfs.Config](), reflect.TypeFor[denyfs.Command]()} {
		for field := range options.Fields() {
			if key, _, _ := strings.Cut(field.Tag.Get("run"), ","); key != "" {
				tags = append(tags, key)
			}
		}
	}
	var schema struct {
		Defs struct {
			Run struct{ Properties map[string]any }
		} `json:"$defs"`
	}
	text, err := os.ReadFile("../../docs/rules.schema.json")
	if err == nil {
		err = json.Unmarshal(text, &schema)
	}
	if err != nil {
		t.Fatal(err)
	}
	slices.Sort(flags)
	slices.Sort(tags)
	if keys := slices.Sorted(maps.Keys(schema.Defs.Run.Properties)); !slices.Equal(flags, tags) || !slices.Equal(flags, keys) {
		t.Errorf("flags:  %q\ntags:   %q\nschema: %q", flags, tags, keys)
	}
}
