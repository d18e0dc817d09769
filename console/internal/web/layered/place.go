package layered

import "math"

// place gives each slot a y near that of its neighbours, and returns the height of it all.
func place(columns [][]*slot, gap int) (height int) {
	// An odd number of sweeps ends on one from the left, which centres a join on its sources.
	for round := range sweeps + 1 {
		sweep(columns, round, func(column []*slot, side func(*slot) []*slot) { settle(column, side, gap) })
	}
	top := math.Inf(1)
	for _, column := range columns {
		top = min(top, column[0].y-float64(column[0].height/2))
	}
	for _, column := range columns {
		for _, s := range column {
			s.y = math.Round(s.y - top)
			height = max(height, int(s.y)+(s.height+1)/2)
		}
	}
	return height
}

// settle moves a column's slots as near to their neighbours on one side as their
// order allows. Slots that would overlap form a pile, which moves as one.
func settle(column []*slot, side func(*slot) []*slot, gap int) {
	type pile struct{ shift, slots float64 }
	var piles []pile
	packed := make([]float64, len(column)) // each slot's y if the whole column were one pile
	for i, s := range column {
		if i > 0 {
			packed[i] = packed[i-1] + float64(gap+(column[i-1].height+s.height)/2)
		}
		p := pile{mean(s, side(s), func(n *slot) float64 { return n.y }) - packed[i], 1}
		for len(piles) > 0 && piles[len(piles)-1].shift > p.shift {
			above := piles[len(piles)-1]
			slots := above.slots + p.slots
			p, piles = pile{(above.shift*above.slots + p.shift*p.slots) / slots, slots}, piles[:len(piles)-1]
		}
		piles = append(piles, p)
	}
	i := 0
	for _, p := range piles {
		for range int(p.slots) {
			column[i].y = packed[i] + p.shift
			i++
		}
	}
}
