package tables

import (
	"fmt"
	"testing"
)

func mixedRules(n int) []string {
	shapes := []string{
		"Read(file%d.txt)", "Read(*.ext%d)", "Read(prefix%d*)", "Read(**/a%d/b)", "Read(*mid%d*)",
		"Read(key[0-9]-%d.?em)", "Read(*.{p%[1]d,q%[1]d})", "Edit(/src/gen%d/**)", "Read(~/dir%d/*.key)", "Edit(pkg/*/mod%d)",
	}
	rules := make([]string, n)
	for i := range rules {
		rules[i] = fmt.Sprintf(shapes[i%len(shapes)], i)
	}
	return rules
}

// BenchmarkMatch judges one path, from the project root down, under that many rows and no built-in ones.
func BenchmarkMatch(b *testing.B) {
	paths := [][]string{
		{"src", "internal", "server", "middleware.go"},
		{"pkg", "api", "prefixes", "README.md"},
		{"web", "node_modules", "react", "index.js"},
		{"docs", "a3", "keys", "file1.txt"},
	}
	for _, n := range []int{10, 10_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			project := mustCompile(b, parseAll(b, mixedRules(n)...)).At(testProject)
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				at := project
				for _, name := range paths[i%len(paths)] {
					at = at.Step(name)
				}
				at.Match(Write, false)
			}
		})
	}
}

func BenchmarkParseAndCompile20000(b *testing.B) {
	rules := mixedRules(MaxRows)
	b.ReportAllocs()
	for b.Loop() {
		mustCompile(b, parseAll(b, rules...))
	}
}
