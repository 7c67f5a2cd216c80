package homeview

import (
	"fmt"
	"os"
	"testing"

	"github.com/denyfs/denyfs/tables"
)

// benchRows returns the built-in rows and n more, most of them anchored.
func benchRows(b *testing.B, n int) []tables.Row {
	shapes := []string{"Read(/src/gen%d/**)", "Edit(src/lib/f%d.go)", "Read(~/dir%d/*.key)", "Read(file%d.txt)", "Read(*.ext%d)"}
	rules := make([]string, n)
	for i := range rules {
		rules[i] = fmt.Sprintf(shapes[i%len(shapes)], i)
	}
	return append(builtinRows(b), parseAll(b, tables.Deny, rules...)...)
}

func benchConfig(b *testing.B) Config {
	config := Config{Project: b.TempDir(), Home: b.TempDir()}
	for _, folder := range []string{config.Project + "/src/lib", config.Home + "/.config", config.Home + "/.ssh"} {
		if err := os.MkdirAll(folder, 0o700); err != nil {
			b.Fatal(err)
		}
	}
	return config
}

func benchPlace(b *testing.B, placer *Placer, rows []tables.Row) *Placement {
	placement, err := placer.Place(b.Context(), rows)
	if err != nil {
		b.Fatal(err)
	}
	return placement
}

func BenchmarkPlace(b *testing.B) {
	for _, n := range []int{0, tables.MaxRows} {
		b.Run(fmt.Sprint("parse, place and compile/", n), func(b *testing.B) {
			config := benchConfig(b)
			for b.Loop() {
				benchPlace(b, NewPlacer(config), benchRows(b, n))
			}
		})
		b.Run(fmt.Sprint("nothing moved/", n), func(b *testing.B) {
			placer, rows := NewPlacer(benchConfig(b)), benchRows(b, n)
			benchPlace(b, placer, rows)
			for b.Loop() {
				benchPlace(b, placer, rows)
			}
		})
	}
}

// BenchmarkSpot judges a path of four segments in the project, under the built-in rows.
func BenchmarkSpot(b *testing.B) {
	config := benchConfig(b)
	project := benchPlace(b, NewPlacer(config), builtinRows(b)).Find(b.Context(), config.Project)
	b.ReportAllocs()
	for b.Loop() {
		at := project
		for _, name := range []string{"src", "internal", "server", "middleware.go"} {
			at = at.Child(name, tables.Identity{Dev: 1, Ino: 1})
		}
		at.Match(tables.Write, false)
	}
}
