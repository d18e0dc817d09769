package screen

import (
	"strings"
	"testing"
)

func TestAGraphJoinsEachNodeToThoseBeforeIt(t *testing.T) {
	for want, after := range map[string][][]int{
		"●\n├─●\n● │\n●─╯":          {{}, {0}, {0}, {1, 2}},
		"●\n  ●\n●":                 {{}, {}, {}},
		"●\n│ ●\n│ │ ●\n●─│─╯\n●─╯": {{}, {}, {}, {0, 2}, {1, 3}},
		"●\n│ ●\n├─┼─●\n●─┴─╯":      {{}, {}, {0, 1}, {0, 1, 2}},
	} {
		rows := Graph(after)
		for i := range rows {
			rows[i] = strings.TrimRight(rows[i], " ")
		}
		if got := strings.Join(rows, "\n"); got != want {
			t.Errorf("%v gave\n%s\nwant\n%s", after, got, want)
		}
	}
	wide := make([][]int, maxRails+2)
	for i := range maxRails + 1 {
		wide[maxRails+1] = append(wide[maxRails+1], i)
	}
	if rows := Graph(wide); rows != nil {
		t.Errorf("drew %q", rows)
	}
}
