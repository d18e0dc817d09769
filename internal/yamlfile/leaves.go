package yamlfile

import (
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// Leaf is one value of a file whose keys are not known beforehand.
type Leaf struct {
	// Path holds the keys that lead to it, and "[0]" for the first item of a list.
	Path []string
	// Text is the value as written, and empty for a null.
	Text   string
	Quoted bool
	Line   int
}

// Leaves returns the values of each document in text, with aliases and merges
// applied. The error is worded as that of [Load].
func Leaves(path string, text []byte) ([][]Leaf, error) {
	documents, bad := parseAll(text)
	if bad != nil {
		return nil, report(path, []fault{*bad})
	}
	whole := &yaml.Node{Kind: yaml.SequenceNode, Content: documents}
	size, bad := extents{}.measure(whole)
	// Each leaf holds a copy of its path.
	if bad == nil && size.values*size.depth > maxValues {
		bad = newFault(0, "the file has too many values for how deep they lie", "use fewer aliases and merges, or split the file")
	}
	if bad != nil {
		return nil, report(path, []fault{*bad})
	}
	var all [][]Leaf
	d := newDecoder()
	for _, document := range documents {
		all = append(all, d.appendLeaves(nil, document.Content[0]))
	}
	return all, report(path, d.faults)
}

func (d *decoder) appendLeaves(leaves []Leaf, n *yaml.Node) []Leaf {
	switch n = unalias(n); {
	case d.gaveUp():
	case n.Kind == yaml.MappingNode:
		for _, e := range d.entries(n) {
			d.under(e.key.Value, func() { leaves = d.appendLeaves(leaves, e.value) })
		}
	case n.Kind == yaml.SequenceNode:
		for i, item := range n.Content {
			d.under("["+strconv.Itoa(i)+"]", func() { leaves = d.appendLeaves(leaves, item) })
		}
	case n.ShortTag() == "!!null":
		leaves = append(leaves, Leaf{Path: slices.Clone(d.path), Line: n.Line})
	default:
		leaves = append(leaves, Leaf{slices.Clone(d.path), n.Value, n.Style != 0, n.Line})
	}
	return leaves
}
