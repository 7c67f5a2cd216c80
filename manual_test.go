package denyfs_test

import (
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/russross/blackfriday/v2"
)

// page has what a Markdown file links to, and the anchors that its headings give it.
type page struct{ links, anchors []string }

// notInAnchor matches what GitHub drops from a heading to make its anchor.
var notInAnchor = regexp.MustCompile(`[^\pL\pN_ -]`)

func parsePage(text []byte) (p page) {
	parser := blackfriday.New(blackfriday.WithExtensions(blackfriday.Tables | blackfriday.FencedCode | blackfriday.NoIntraEmphasis))
	parser.Parse(text).Walk(func(node *blackfriday.Node, entering bool) blackfriday.WalkStatus {
		switch {
		case !entering:
		case node.Type == blackfriday.Link, node.Type == blackfriday.Image:
			p.links = append(p.links, string(node.Destination))
		case node.Type == blackfriday.Heading:
			words := notInAnchor.ReplaceAllString(strings.ToLower(textOf(node)), "")
			p.anchors = append(p.anchors, strings.ReplaceAll(words, " ", "-"))
		}
		return blackfriday.GoToNext
	})
	return p
}

func textOf(node *blackfriday.Node) string {
	text := string(node.Literal)
	for child := node.FirstChild; child != nil; child = child.Next {
		text += textOf(child)
	}
	return text
}

// readPages returns the repository's Markdown files, by path.
func readPages(t *testing.T) map[string]page {
	pages := map[string]page{}
	err := filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", "dist", "testdata"}, entry.Name()):
			return filepath.SkipDir
		case filepath.Ext(path) != ".md":
			return nil
		}
		text, err := os.ReadFile(path)
		pages[path] = parsePage(text)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return pages
}

func TestManualLinksResolve(t *testing.T) {
	pages := readPages(t)
	for path, p := range pages {
		for _, link := range p.links {
			address, err := url.Parse(link)
			if err != nil {
				t.Errorf("%s: %v", path, err)
				continue
			}
			if address.IsAbs() {
				continue
			}
			target := path
			if address.Path != "" {
				target = filepath.Join(filepath.Dir(path), address.Path)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s: %v", path, link, err)
			} else if address.Fragment != "" && !slices.Contains(pages[target].anchors, address.Fragment) {
				t.Errorf("%s links to %s, which has no such heading", path, link)
			}
		}
	}
}

func TestManualPagesAreInTheReadme(t *testing.T) {
	pages := readPages(t)
	if len(pages["README.md"].links) == 0 {
		t.Fatal("found no link in README.md")
	}
	for path := range pages {
		if filepath.Dir(path) == "docs" && !slices.Contains(pages["README.md"].links, path) {
			t.Errorf("README.md does not link to %s", path)
		}
	}
}
