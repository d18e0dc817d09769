package docs

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	tables "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"
)

const root = "../.."

// place is a line of a page, and the anchors of the headings that it stands under.
type place struct {
	page     string
	line     int
	headings []string
}

func (p place) String() string { return fmt.Sprintf("%s:%d", p.page, p.line) }

// in reports whether the place lies in a part of the manual, written as PAGE or PAGE#ANCHOR.
func (p place) in(part string) bool {
	page, anchor, _ := strings.Cut(part, "#")
	return p.page == page && (anchor == "" || slices.Contains(p.headings, anchor))
}

// item is a link's target, an anchor, or the text of some code.
type item struct {
	place
	text string
}

type sample struct {
	item
	language string
}

// row is a row of a table. Of its cells it keeps only the code.
type row struct {
	place
	titles []string
	cells  [][]string
}

func (r row) column(title string) []string {
	if i := slices.Index(r.titles, title); i >= 0 {
		return r.cells[i]
	}
	return nil
}

// manual is all that the tests check in the pages.
type manual struct {
	pages                 []string
	anchors, links, spans []item
	samples               []sample
	rows                  []row
}

var parseManual = sync.OnceValues(func() (*manual, error) {
	m := &manual{}
	return m, eachFile(".md", m.add)
})

func readManual(t *testing.T) *manual {
	t.Helper()
	m, err := parseManual()
	check(t, err)
	return m
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eachFile visits the repository's files of one kind, but for test data and build output.
func eachFile(extension string, visit func(path string, content []byte) error) error {
	return fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != "." && (entry.Name()[0] == '.' || entry.Name() == "testdata" || path == "bin" || path == "dist"):
			return fs.SkipDir
		case entry.IsDir() || filepath.Ext(path) != extension:
			return nil
		}
		content, err := os.ReadFile(filepath.Join(root, path))
		if err != nil {
			return err
		}
		return visit(path, content)
	})
}

func (m *manual) add(page string, source []byte) error {
	m.pages = append(m.pages, page)
	here, uses := place{page: page}, map[string]int{}
	var titles []string
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	for node := range descendants(document) {
		if start, ok := startOf(node); ok {
			here.line = 1 + bytes.Count(source[:start], []byte("\n"))
		}
		switch node := node.(type) {
		case *ast.Heading:
			anchor := anchorOf(textOf(node, source), uses)
			here.headings = append(slices.Clone(here.headings[:min(len(here.headings), node.Level-1)]), anchor)
			m.anchors = append(m.anchors, item{here, anchor})
		case *ast.Link:
			m.links = append(m.links, item{here, string(node.Destination)})
		case *ast.Image:
			m.links = append(m.links, item{here, string(node.Destination)})
		case *ast.CodeSpan:
			m.spans = append(m.spans, item{here, textOf(node, source)})
		case *ast.FencedCodeBlock:
			m.samples = append(m.samples, sample{item{here, string(node.Lines().Value(source))}, string(node.Language(source))})
		case *tables.TableHeader:
			titles = nil
			for cell := node.FirstChild(); cell != nil; cell = cell.NextSibling() {
				titles = append(titles, textOf(cell, source))
			}
		case *tables.TableRow:
			m.rows = append(m.rows, row{here, titles, codeByCell(node, source)})
		}
	}
	return nil
}

func codeByCell(row ast.Node, source []byte) (cells [][]string) {
	for cell := row.FirstChild(); cell != nil; cell = cell.NextSibling() {
		var code []string
		for node := range descendants(cell) {
			if node.Kind() == ast.KindCodeSpan {
				code = append(code, textOf(node, source))
			}
		}
		cells = append(cells, code)
	}
	return cells
}

func descendants(top ast.Node) func(yield func(ast.Node) bool) {
	return func(yield func(ast.Node) bool) {
		_ = ast.Walk(top, func(node ast.Node, entering bool) (ast.WalkStatus, error) { // it returns only our errors
			if entering && !yield(node) {
				return ast.WalkStop, nil
			}
			return ast.WalkContinue, nil
		})
	}
}

func startOf(top ast.Node) (offset int, ok bool) {
	for node := range descendants(top) {
		if words, ok := node.(*ast.Text); ok {
			return words.Segment.Start, true
		}
		if node.Type() == ast.TypeBlock && node.Lines().Len() > 0 {
			return node.Lines().At(0).Start, true
		}
	}
	return 0, false
}

func textOf(top ast.Node, source []byte) string {
	var all []byte
	for node := range descendants(top) {
		if words, ok := node.(*ast.Text); ok {
			all = append(all, words.Segment.Value(source)...)
		}
	}
	return strings.ReplaceAll(string(all), "\n", " ")
}

var notInAnchors = regexp.MustCompile(`[^\pL\pN _-]`)

// anchorOf names a heading as GitHub does, which numbers those that repeat.
func anchorOf(heading string, uses map[string]int) string {
	anchor := strings.ReplaceAll(notInAnchors.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
	if uses[anchor]++; uses[anchor] > 1 {
		return fmt.Sprintf("%s-%d", anchor, uses[anchor]-1)
	}
	return anchor
}

// names reports whether a part of the manual has this text as code.
func (m *manual) names(part, code string) bool {
	return slices.ContainsFunc(m.spans, func(s item) bool { return s.text == code && s.in(part) })
}

// column returns the code in a part's table columns of these titles.
func (m *manual) column(part string, titles ...string) (found []item) {
	for _, r := range m.rows {
		for _, title := range titles {
			for _, code := range r.column(title) {
				if r.in(part) {
					found = append(found, item{r.place, code})
				}
			}
		}
	}
	return found
}

// samplesOf fails the test if there is none, so that no check passes for want of input.
func (m *manual) samplesOf(t *testing.T, languages ...string) (found []item) {
	t.Helper()
	for _, s := range m.samples {
		if slices.Contains(languages, s.language) {
			found = append(found, s.item)
		}
	}
	if len(found) == 0 {
		t.Fatalf("the manual has no sample of %v", languages)
	}
	return found
}

// sameNames compares what a part of the manual lists with what the product has.
func sameNames(t *testing.T, part string, listed []item, actual []string) {
	t.Helper()
	if len(actual) == 0 {
		t.Fatalf("found nothing in the code to compare with %s", part)
	}
	for _, name := range actual {
		if !slices.ContainsFunc(listed, func(i item) bool { return i.text == name }) {
			t.Errorf("%s leaves out %s", part, name)
		}
	}
	for _, i := range listed {
		if !slices.Contains(actual, i.text) {
			t.Errorf("%s: the code has no %s", i.place, i.text)
		}
	}
}
