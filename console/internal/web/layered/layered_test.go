package layered

import (
	"image"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

var size = Sizes{Width: 100, Height: 40, ColumnGap: 30, RowGap: 10}

func TestNodesLieApartAndEveryEdgeRunsRightwardsPastThem(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		after, edges := make([][]int, rapid.IntRange(0, 25).Draw(t, "nodes")), 0
		for i := 1; i < len(after); i++ {
			after[i] = rapid.SliceOfNDistinct(rapid.IntRange(0, i-1), 0, min(i, 4), rapid.ID).Draw(t, "after")
			edges += len(after[i])
		}
		d := Draw(after, size)
		if len(d.Nodes) != len(after) || len(d.Edges) != edges {
			t.Fatalf("drew %d nodes and %d edges", len(d.Nodes), len(d.Edges))
		}
		var boxes []image.Rectangle
		for i, at := range d.Nodes {
			box := image.Rect(at.X, at.Y, at.X+size.Width, at.Y+size.Height)
			if !box.In(image.Rect(0, 0, d.Width, d.Height)) || slices.ContainsFunc(boxes, box.Overlaps) {
				t.Fatalf("node %d at %v is outside, or on another", i, at)
			}
			boxes = append(boxes, box)
		}
		for _, e := range d.Edges {
			from, to := boxes[e.From], boxes[e.To]
			if e.Points[0] != (Point{from.Max.X, from.Min.Y + size.Height/2}) || e.Points[len(e.Points)-1] != (Point{to.Min.X, to.Min.Y + size.Height/2}) {
				t.Fatalf("%v does not join %v to %v", e, from, to)
			}
			for i, b := range e.Points[1:] {
				a := e.Points[i]
				if a.X >= b.X || slices.ContainsFunc(boxes, image.Rect(a.X, min(a.Y, b.Y), b.X, max(a.Y, b.Y)+1).Overlaps) {
					t.Fatalf("%v turns back, or passes behind a node", e)
				}
			}
		}
	})
}

func TestATreeHasNoCrossingsInWhateverOrderItsNodesCome(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		after := make([][]int, rapid.IntRange(2, 40).Draw(t, "nodes"))
		for i := 1; i < len(after); i++ {
			after[i] = []int{rapid.IntRange(0, i-1).Draw(t, "parent")}
		}
		edges := Draw(after, size).Edges
		for _, a := range edges {
			for _, b := range edges {
				if a.Points[0].X == b.Points[0].X && a.Points[0].Y < b.Points[0].Y && a.Points[1].Y > b.Points[1].Y {
					t.Fatalf("%v crosses %v", a, b)
				}
			}
		}
	})
}

func TestADiamondIsSymmetric(t *testing.T) {
	got, want := Draw([][]int{{}, {0}, {0}, {1, 2}}, size).Nodes, []Point{{0, 25}, {130, 0}, {130, 50}, {260, 25}}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func BenchmarkFiftyNodesWithEveryEdge(b *testing.B) {
	after := make([][]int, 50)
	for i := range after {
		for source := range i {
			after[i] = append(after[i], source)
		}
	}
	for b.Loop() {
		Draw(after, size)
	}
}
