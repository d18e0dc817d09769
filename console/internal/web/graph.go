package web

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/shardcron/shardcron/console/internal/web/layered"
	"github.com/shardcron/shardcron/proto/apipb"
)

const (
	// maxStepsDrawn is the most steps that are drawn all at once.
	maxStepsDrawn = 40
	// Of more, the drawing goes this far before and after one step, with this many steps at each distance.
	nearDistance, nearSteps = 2, 5
	// arrowRoom keeps an edge straight where it meets its arrowhead, in pixels.
	arrowRoom = 10
)

// stepSize is in pixels. Six columns fit the page.
var stepSize = layered.Sizes{Width: 164, Height: 68, ColumnGap: 50, RowGap: 22}

// stepUrgency orders states by how much a reader wants to see them.
var stepUrgency = []apipb.StepState{
	apipb.StepState_STEP_STATE_FAILED, apipb.StepState_STEP_STATE_WAITING, apipb.StepState_STEP_STATE_RUNNING,
	apipb.StepState_STEP_STATE_CANCELLED, apipb.StepState_STEP_STATE_BLOCKED, apipb.StepState_STEP_STATE_PENDING,
	apipb.StepState_STEP_STATE_SUCCEEDED, apipb.StepState_STEP_STATE_SKIPPED, apipb.StepState_STEP_STATE_UNSPECIFIED,
}

// graph is a workflow's steps, and their edges by index.
type graph struct {
	steps         []*apipb.Step
	named         map[string]int
	before, after [][]int
}

func newGraph(steps []*apipb.Step) graph {
	g := graph{steps, map[string]int{}, make([][]int, len(steps)), make([][]int, len(steps))}
	for i, step := range steps {
		for _, name := range step.GetAfter() {
			if earlier, ok := g.named[name]; ok {
				g.before[i], g.after[earlier] = append(g.before[i], earlier), append(g.after[earlier], i)
			}
		}
		g.named[step.GetName()] = i
	}
	return g
}

func (g graph) all() []int { return slices.Sorted(maps.Values(g.named)) }

func (g graph) byUrgency(a, b int) int {
	rank := func(i int) int { return slices.Index(stepUrgency, g.steps[i].GetState()) }
	return cmp.Or(rank(a)-rank(b), a-b)
}

// near returns a step and the most urgent of those around it, in the graph's order.
func (g graph) near(step int) []int {
	found := map[int]bool{step: true}
	for _, edges := range [][][]int{g.before, g.after} {
		ring := []int{step}
		for range nearDistance {
			var next []int
			for _, i := range ring {
				next = append(next, edges[i]...)
			}
			slices.SortFunc(next, g.byUrgency)
			next = slices.DeleteFunc(slices.Compact(next), func(i int) bool { return found[i] })
			ring = next[:min(len(next), nearSteps)]
			for _, i := range ring {
				found[i] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(found))
}

// outline groups all steps by how deep they lie.
func (g graph) outline() (groups [][]*apipb.Step) {
	for i, depth := range layered.Depths(g.before) {
		if depth == len(groups) {
			groups = append(groups, nil)
		}
		groups[depth] = append(groups[depth], g.steps[i])
	}
	return groups
}

// drawing is some or all of a graph, ready for SVG.
type drawing struct {
	Nodes []node
	Edges []edge
	// Width and Height include a margin for labels, and Box is the view box.
	Width, Height int
	Box           string
	// Narrowest is how far it may shrink to fit before it scrolls.
	Narrowest int
	Size      layered.Sizes
}

// Middle is the x of a step's middle, from its corner.
func (d drawing) Middle() int { return d.Size.Width / 2 }

type node struct {
	*apipb.Step
	layered.Point
	// MoreBefore and MoreAfter count its neighbours that are not drawn.
	MoreBefore, MoreAfter int
}

type edge struct {
	From, To *apipb.Step
	Path     string
}

// draw lays out the steps with these indexes, which must ascend.
func (g graph) draw(shown []int) drawing {
	among := func(steps []int) (places []int) {
		for _, i := range steps {
			if place, ok := slices.BinarySearch(shown, i); ok {
				places = append(places, place)
			}
		}
		return places
	}
	var sources [][]int
	for _, i := range shown {
		sources = append(sources, among(g.before[i]))
	}
	laid := layered.Draw(sources, stepSize)
	const marginX, marginY = 18, 22
	d := drawing{Width: laid.Width + 2*marginX, Height: laid.Height + 2*marginY, Size: stepSize}
	d.Box, d.Narrowest = fmt.Sprint(-marginX, -marginY, d.Width, d.Height), d.Width*3/4
	for place, i := range shown {
		d.Nodes = append(d.Nodes, node{
			Step: g.steps[i], Point: laid.Nodes[place],
			MoreBefore: len(g.before[i]) - len(sources[place]), MoreAfter: len(g.after[i]) - len(among(g.after[i])),
		})
	}
	for _, e := range laid.Edges {
		d.Edges = append(d.Edges, edge{d.Nodes[e.From].Step, d.Nodes[e.To].Step, curve(e.Points)})
	}
	return d
}

// curve goes backwards, so that the dashes of edges that join lie on each other.
func curve(points []layered.Point) string {
	var path strings.Builder
	at := points[len(points)-1]
	fmt.Fprintf(&path, "M%d %dh%d", at.X, at.Y, -arrowRoom)
	at.X -= arrowRoom
	for _, to := range slices.Backward(points[:len(points)-1]) {
		middle := (at.X + to.X) / 2
		fmt.Fprintf(&path, "C%d %d %d %d %d %d", middle, at.Y, middle, to.Y, to.X, to.Y)
		at = to
	}
	return path.String()
}
