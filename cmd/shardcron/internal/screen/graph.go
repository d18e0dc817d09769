package screen

import "slices"

// maxRails is the width past which a drawing no longer helps.
const maxRails = 12

// Graph draws a graph with one row for each node, as a commit log does. after
// lists for each node the earlier ones that lead to it. It returns nil for a
// graph that is too wide.
func Graph(after [][]int) []string {
	last := make([]int, len(after)) // by node: the last row that its rail reaches
	for node, before := range after {
		last[node] = node
		for _, b := range before {
			last[b] = node
		}
	}
	var rails []int // the node that each rail last came from
	rows := make([]string, len(after))
	for node, before := range after {
		own := slices.IndexFunc(rails, func(from int) bool { return last[from] == node })
		if own < 0 {
			// A rail rests for a row, or two nodes that are not joined would seem to be.
			own = slices.IndexFunc(rails, func(from int) bool { return last[from] < node-1 })
		}
		if own < 0 {
			own, rails = len(rails), append(rails, node)
		}
		if len(rails) > maxRails {
			return nil
		}
		rows[node] = graphRow(rails, own, node, before, last)
		rails[own] = node
	}
	return rows
}

func graphRow(rails []int, own, node int, before, last []int) string {
	left, right := own, own
	for rail, from := range rails {
		if slices.Contains(before, from) {
			left, right = min(left, rail), max(right, rail)
		}
	}
	var row []rune
	for rail, from := range rails {
		// The signs are for the left end, the middle and the right end of the row's line, and for outside it.
		signs := []rune("─── ")
		switch joins := slices.Contains(before, from); {
		case rail == own:
			signs = []rune("●●●●")
		case joins && last[from] > node:
			signs = []rune("├┼┤ ")
		case joins:
			signs = []rune("╰┴╯ ")
		case last[from] > node:
			signs = []rune("││││")
		}
		switch {
		case rail < left || rail > right:
			row = append(row, signs[3], ' ')
		case rail == right:
			row = append(row, signs[2], ' ')
		case rail == left:
			row = append(row, signs[0], '─')
		default:
			row = append(row, signs[1], '─')
		}
	}
	return string(row[:len(row)-1])
}
