package layered

// Point is a place in the drawing. Y grows downwards.
type Point struct{ X, Y int }

// Sizes are those of a node, and of the gaps between columns and within one.
type Sizes struct{ Width, Height, ColumnGap, RowGap int }

// Drawing is a graph with its places.
type Drawing struct {
	// Nodes has the top left corner of each node.
	Nodes         []Point
	Edges         []Edge
	Width, Height int
}

// Edge leads from the right side of one node to the left side of another.
type Edge struct {
	From, To int
	// Points has its start, where it enters and leaves each column on its way, and its end.
	Points []Point
}

// slot is room in a column: for a node, or for a track of edges that pass by.
type slot struct {
	column, height int
	left, right    []*slot
	// place counts from the top of the column, and y is the slot's middle.
	place int
	y     float64
}

func leftOf(s *slot) []*slot { return s.left }

func rightOf(s *slot) []*slot { return s.right }

// Depths returns, for each node, how many lie on the longest path to it.
// after[i] lists the nodes with an edge to node i, which must all be below i.
func Depths(after [][]int) []int {
	depths := make([]int, len(after))
	for node, sources := range after {
		for _, source := range sources {
			depths[node] = max(depths[node], depths[source]+1)
		}
	}
	return depths
}

// Draw lays out a graph, given as for [Depths]. It is meant for tens of nodes.
func Draw(after [][]int, size Sizes) Drawing {
	var columns [][]*slot
	add := func(column, height int) *slot {
		for len(columns) <= column {
			columns = append(columns, nil)
		}
		s := &slot{column: column, height: height, place: len(columns[column])}
		columns[column] = append(columns[column], s)
		return s
	}
	link := func(from, to *slot) { from.right, to.left = append(from.right, to), append(to.left, from) }

	// The edges to one node share their tracks. tracks[i] goes leftwards from node i itself.
	tracks := make([][]*slot, len(after))
	for node, column := range columnsOf(after) {
		track := []*slot{add(column, size.Height)}
		for _, source := range after[node] {
			from := tracks[source][0]
			for len(track) < column-from.column {
				track = append(track, add(column-len(track), 0))
				link(track[len(track)-1], track[len(track)-2])
			}
			link(from, track[column-from.column-1])
		}
		tracks[node] = track
	}
	order(columns)
	d := Drawing{Height: place(columns, size.RowGap), Width: max(0, len(columns)*(size.Width+size.ColumnGap)-size.ColumnGap)}

	entry := func(s *slot) Point { return Point{s.column * (size.Width + size.ColumnGap), int(s.y)} }
	exit := func(s *slot) Point { return Point{entry(s).X + size.Width, int(s.y)} }
	for node, track := range tracks {
		to := track[0]
		d.Nodes = append(d.Nodes, Point{entry(to).X, entry(to).Y - size.Height/2})
		for _, source := range after[node] {
			from := tracks[source][0]
			points := []Point{exit(from)}
			for i := to.column - from.column - 1; i > 0; i-- {
				points = append(points, entry(track[i]), exit(track[i]))
			}
			d.Edges = append(d.Edges, Edge{source, node, append(points, entry(to))})
		}
	}
	return d
}

// columnsOf puts each node as far left as it can be, but one with no edge to it
// right before the first that needs it, which shortens its edges.
func columnsOf(after [][]int) []int {
	columns, moved := Depths(after), map[int]bool{}
	for node, sources := range after {
		for _, source := range sources {
			if len(after[source]) == 0 && (!moved[source] || columns[node] <= columns[source]) {
				columns[source], moved[source] = columns[node]-1, true
			}
		}
	}
	return columns
}
