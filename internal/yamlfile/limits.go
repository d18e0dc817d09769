package yamlfile

import (
	"fmt"

	"go.yaml.in/yaml/v3"
)

const (
	maxFileBytes = 16 << 20
	// These two hold with every alias written out, as aliases can multiply a small file.
	maxValues = 5_000_000
	maxDepth  = 64
	// valueBytes of text count as one more value: it is checked wherever an alias repeats it.
	valueBytes = 64
)

// extent is the size of a node with its aliases written out.
type extent struct{ values, depth int }

// extents holds the anchored nodes, so that measuring visits no node twice. One
// that is still being measured has the zero extent.
type extents map[*yaml.Node]extent

// measure refuses a node that is past a limit, before any work is spent on it.
func (known extents) measure(n *yaml.Node) (extent, *fault) {
	if n.Kind == yaml.AliasNode {
		if target, met := known[n.Alias]; !met { // It lies in an earlier, empty document.
			return extent{values: 1}, nil
		} else if target.values > 0 {
			return target, nil
		}
		return extent{}, newFault(n.Line, "an alias stands inside the value that it names", "remove the alias")
	}
	if n.Anchor != "" {
		known[n] = extent{}
	}
	whole := extent{values: 1 + len(n.Value)/valueBytes}
	for _, child := range n.Content {
		part, bad := known.measure(child)
		whole = extent{whole.values + part.values, max(whole.depth, 1+part.depth)}
		switch {
		case bad != nil:
			return whole, bad
		case whole.depth > maxDepth:
			return whole, tooDeep(child.Line)
		case whole.values > maxValues:
			return whole, newFault(child.Line, fmt.Sprintf("the file expands to more than %d values", maxValues), "use fewer aliases and merges, or split the file")
		}
	}
	if n.Anchor != "" {
		known[n] = whole
	}
	return whole, nil
}

func tooDeep(line int) *fault {
	return newFault(line, fmt.Sprintf("values are nested more than %d deep", maxDepth), "close each bracket, and chain fewer aliases")
}
