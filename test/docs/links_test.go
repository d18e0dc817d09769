package docs

import (
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func exists(name string) bool {
	_, err := os.Stat(path.Join(root, name))
	return err == nil
}

func TestLinksLeadToFilesAndHeadings(t *testing.T) {
	t.Parallel()
	m := readManual(t)
	for _, link := range m.links {
		target, err := url.Parse(link.text)
		check(t, err)
		if target.IsAbs() {
			continue
		}
		file := link.page
		if target.Path != "" {
			file = path.Join(path.Dir(link.page), target.Path)
		}
		isTarget := func(anchor item) bool { return anchor.page == file && anchor.text == target.Fragment }
		if !exists(file) {
			t.Errorf("%s: there is no file %s", link.place, file)
		} else if target.Fragment != "" && !slices.ContainsFunc(m.anchors, isTarget) {
			t.Errorf("%s: %s has no heading #%s", link.place, file, target.Fragment)
		}
	}
}

func TestTheReadmeListsEveryPage(t *testing.T) {
	t.Parallel()
	m := readManual(t)
	for _, page := range m.pages {
		lists := func(link item) bool { return link.text == page && link.in("README.md#docs") }
		if path.Dir(page) == "docs" && !slices.ContainsFunc(m.links, lists) {
			t.Errorf("README.md#docs leaves out %s", page)
		}
	}
}

func TestPathsAndTestsThatAreNamedExist(t *testing.T) {
	t.Parallel()
	var declared []string
	for _, file := range readSources(t) {
		declared = append(declared, functionsOf(file)...)
	}
	inRepository := regexp.MustCompile(`^(\.ci|cmd|console|coordinator|docs|examples|failover|internal|job|proto|schedule|sdk|sharding|test)/[\w./-]*$`)
	testName := regexp.MustCompile(`^(Test|Benchmark)[A-Z]\w+$`)
	for _, span := range readManual(t).spans {
		if name := strings.TrimPrefix(span.text, "./"); inRepository.MatchString(name) && !exists(name) ||
			testName.MatchString(name) && !slices.Contains(declared, name) {
			t.Errorf("%s: there is no %s", span.place, name)
		}
	}
}
