package screen

import (
	"fmt"
	"io"
	"strings"

	"github.com/mattn/go-runewidth"
)

// Screen is a command's two streams. Results go to the first, and remarks to the second.
type Screen struct {
	out, remarks io.Writer
	err          error
}

// New returns a screen on standard output and standard error, or their stand-ins.
func New(out, remarks io.Writer) *Screen { return &Screen{out: out, remarks: remarks} }

// Err returns the first failure to write a result, as on a full disk.
func (s *Screen) Err() error { return s.err }

func (s *Screen) write(harmless string) {
	if s.err == nil {
		_, s.err = io.WriteString(s.out, harmless)
	}
}

// Say prints one line of the result.
func (s *Screen) Say(format string, args ...any) {
	s.write(Line(fmt.Sprintf(format, args...)) + "\n")
}

// Gap prints an empty line.
func (s *Screen) Gap() { s.write("\n") }

// Quote prints text that may have several lines. Each gets the prefix, so that
// none can pass for something else.
func (s *Screen) Quote(prefix, text string) {
	for _, line := range Lines(text) {
		s.write(Line(prefix) + line + "\n")
	}
}

// Remark prints one line that is no part of the result.
func (s *Screen) Remark(format string, args ...any) {
	fmt.Fprintln(s.remarks, Line(fmt.Sprintf(format, args...)))
}

// Table prints rows in aligned columns. An empty cell shows as "-", so that
// every column can be seen.
func (s *Screen) Table(rows [][]string) {
	var widths []int
	cells := make([][]string, len(rows))
	for i, row := range rows {
		for column, cell := range row {
			if cell = Line(cell); cell == "" {
				cell = "-"
			}
			if column == len(widths) {
				widths = append(widths, 0)
			}
			widths[column] = max(widths[column], runewidth.StringWidth(cell))
			cells[i] = append(cells[i], cell)
		}
	}
	var out strings.Builder
	for _, row := range cells {
		for column := range len(row) - 1 {
			row[column] = runewidth.FillRight(row[column], widths[column])
		}
		out.WriteString(strings.Join(row, "  ") + "\n")
	}
	s.write(out.String())
}

// Facts are the labelled values that describe one thing.
type Facts [][]string

// Add appends a fact, unless it has no value.
func (f *Facts) Add(label, value string) {
	if value != "" {
		*f = append(*f, []string{label, value})
	}
}

// Brief cuts text down to what a cell of a list has room for. Of several lines
// it keeps the first and the last, which is where a script gives its reason.
func Brief(text string) string {
	const columns = 100
	lines := Lines(text)
	if len(lines) > 1 {
		last := " … " + strings.TrimSpace(lines[len(lines)-1])
		lines[0] = runewidth.Truncate(lines[0], max(columns/2, columns-runewidth.StringWidth(last)), "") + last
	}
	return runewidth.Truncate(lines[0], columns, "…")
}
