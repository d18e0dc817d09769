package layered

import (
	"cmp"
	"slices"
)

// sweeps is how often each column follows its neighbours. More gain next to nothing.
const sweeps = 8

// sweep visits the columns from the left and from the right in turn. It tells
// visit which side it has come from.
func sweep(columns [][]*slot, round int, visit func(column []*slot, side func(*slot) []*slot)) {
	for i := range columns {
		if round%2 == 0 {
			visit(columns[i], leftOf)
		} else {
			visit(columns[len(columns)-1-i], rightOf)
		}
	}
}

// mean averages a value over a slot's neighbours. A slot with none keeps its own.
func mean(s *slot, neighbours []*slot, value func(*slot) float64) float64 {
	if len(neighbours) == 0 {
		return value(s)
	}
	var sum float64
	for _, n := range neighbours {
		sum += value(n)
	}
	return sum / float64(len(neighbours))
}

// order sorts the columns so that few edges cross. A sweep can make things
// worse, so the best order that any has found is kept.
func order(columns [][]*slot) {
	best, fewest := clone(columns), crossings(columns)
	for round := 0; round < sweeps && fewest > 0; round++ {
		sweep(columns, round, sortByNeighbours)
		for _, column := range columns {
			swapNeighbours(column)
		}
		if n := crossings(columns); n < fewest {
			best, fewest = clone(columns), n
		}
	}
	for i := range columns {
		columns[i] = best[i]
		number(columns[i])
	}
}

func clone(columns [][]*slot) (copied [][]*slot) {
	for _, column := range columns {
		copied = append(copied, slices.Clone(column))
	}
	return copied
}

func number(column []*slot) {
	for i, s := range column {
		s.place = i
	}
}

func sortByNeighbours(column []*slot, side func(*slot) []*slot) {
	wanted := make([]float64, len(column))
	for i, s := range column {
		wanted[i] = mean(s, side(s), func(n *slot) float64 { return float64(n.place) })
	}
	slices.SortStableFunc(column, func(a, b *slot) int { return cmp.Compare(wanted[a.place], wanted[b.place]) })
	number(column)
}

// swapNeighbours undoes crossings that averages do not show.
func swapNeighbours(column []*slot) {
	cost := func(a, b *slot) int { return crossed(a.left, b.left) + crossed(a.right, b.right) }
	for i := 1; i < len(column); i++ {
		if a, b := column[i-1], column[i]; cost(b, a) < cost(a, b) {
			column[i-1], column[i] = b, a
		}
	}
	number(column)
}

// crossed counts how often the edges of a slot cross those of a lower one, given their far ends.
func crossed(ofUpper, ofLower []*slot) (n int) {
	for _, a := range ofUpper {
		for _, b := range ofLower {
			if a.place > b.place {
				n++
			}
		}
	}
	return n
}

func crossings(columns [][]*slot) (n int) {
	for _, column := range columns {
		for i, upper := range column {
			for _, lower := range column[i+1:] {
				n += crossed(upper.right, lower.right)
			}
		}
	}
	return n
}
