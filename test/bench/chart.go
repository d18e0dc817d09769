//go:build unix

package main

import (
	_ "embed"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"text/template"

	"github.com/dustin/go-humanize"
)

//go:embed chart.svg.tmpl
var chartTemplate string

// The plot's edges within the picture.
const (
	plotLeft, plotRight = 80, 730
	plotTop, plotBottom = 50, 370
	legendTop, rowSpace = 435, 22
	legendColumns       = 3
)

// An axis maps whole powers of ten to a span of the picture.
type axis struct{ low, high, from, to float64 }

// newAxis covers the values, which must be positive.
func newAxis(values []float64, from, to float64) axis {
	low := math.Floor(math.Log10(slices.Min(values)))
	return axis{low, max(low+1, math.Ceil(math.Log10(slices.Max(values)))), from, to}
}

func (a axis) place(value float64) int {
	return int(math.Round(a.from + (a.to-a.from)*(math.Log10(value)-a.low)/(a.high-a.low)))
}

type mark struct {
	At    int
	Label string
}

func (a axis) marks() (marks []mark) {
	for power := int(a.low); power <= int(a.high); power++ {
		marks = append(marks, mark{a.place(math.Pow10(power)), humanize.Commaf(math.Pow10(power))})
	}
	return marks
}

type point struct {
	X, Y  int
	Holds bool
	Label string
}

type curve struct {
	Title, Color, Dashes string
	Legend               point
	// Line has the first point of each load: the one with the fewest jobs.
	Line, Points []point
}

// drawChart writes an SVG picture of p99 lag against load, for the plain workload.
func drawChart(out io.Writer, results []result) error {
	results = slices.DeleteFunc(slices.Clone(results), func(r result) bool { return r.Ran == 0 || r.Variant != "" })
	if len(results) == 0 {
		return errors.New("there is no result to draw")
	}
	var rates, lags []float64
	for _, r := range results {
		rates, lags = append(rates, float64(r.rate())), append(lags, r.P99Ms)
	}
	x, y := newAxis(rates, plotLeft, plotRight), newAxis(lags, plotBottom, plotTop)

	var curves []curve
	for _, sys := range systems {
		n := len(curves)
		c := curve{Title: sys.title, Color: sys.color, Dashes: sys.dashes, Legend: point{
			X: plotLeft + n%legendColumns*(plotRight-plotLeft)/legendColumns, Y: legendTop + n/legendColumns*rowSpace,
		}}
		for _, r := range resultsOf(sys, results) {
			p := point{x.place(float64(r.rate())), y.place(r.P99Ms), r.holds(), fmt.Sprintf("%s: %s ms", r.load(), figure(r.P99Ms))}
			if c.Points = append(c.Points, p); len(c.Line) == 0 || c.Line[len(c.Line)-1].X != p.X {
				c.Line = append(c.Line, p)
			}
		}
		if len(c.Points) > 0 {
			curves = append(curves, c)
		}
	}
	return template.Must(template.New("chart").Parse(chartTemplate)).Execute(out, struct {
		Left, Right, Top, Bottom int
		X, Y                     []mark
		Curves                   []curve
	}{plotLeft, plotRight, plotTop, plotBottom, x.marks(), y.marks(), curves})
}
