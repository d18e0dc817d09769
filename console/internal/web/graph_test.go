package web

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/shardcron/shardcron/proto/apipb"
)

// fan is the steps "first", then s1 to s998 side by side, then "last". Only s700 has failed.
func fan() *apipb.Steps {
	steps, last := []*apipb.Step{{Name: "first"}}, &apipb.Step{Name: "last", Index: 999}
	for i := 1; i < 999; i++ {
		step := &apipb.Step{Index: int32(i), Name: fmt.Sprint("s", i), After: []string{"first"}, State: apipb.StepState_STEP_STATE_SUCCEEDED}
		steps, last.After = append(steps, step), append(last.After, step.GetName())
	}
	steps[700].State = apipb.StepState_STEP_STATE_FAILED
	return &apipb.Steps{Steps: append(steps, last), Run: &apipb.Run{Id: "run"}}
}

func flowAt(address string, steps *apipb.Steps) *flow {
	into := &page{locale: &locale{}, Self: address}
	return newFlow(httptest.NewRequest(http.MethodGet, address, nil), into, steps, "shop", "UTC")
}

func TestALargeGraphIsDrawnAroundItsFailureOrTheChosenStepAndCountsWhatItLeavesOut(t *testing.T) {
	for query, want := range map[string]string{
		"":            "0<first>997 0<s700>0 997<last>0",
		"?step=nil":   "0<first>997 0<s700>0 997<last>0",
		"?step=s5":    "0<first>997 0<s5>0 997<last>0",
		"?step=first": "0<first>993 0<s1>0 0<s2>0 0<s3>0 0<s4>0 0<s700>0 993<last>0",
	} {
		f := flowAt("/runs/run"+query, fan())
		var got []string
		for _, n := range f.Drawing.Nodes {
			got = append(got, fmt.Sprintf("%d<%s>%d", n.MoreBefore, n.GetName(), n.MoreAfter))
		}
		if strings.Join(got, " ") != want || f.Unknown != (query == "?step=nil") {
			t.Errorf("%q draws %v; unknown: %v", query, got, f.Unknown)
		}
		if len(f.Outline) != 3 || len(f.Outline[1]) != 998 {
			t.Errorf("%q: the outline lacks steps", query)
		}
	}
}

func TestTheListOfStepsLeadsThroughEachOnceAndFiltersByState(t *testing.T) {
	steps := fan()
	var listed []*apipb.Step
	for address := "/runs/run?page=nonsense"; address != ""; {
		f := flowAt(address, steps)
		for _, row := range f.Rows {
			listed = append(listed, row.Step)
		}
		address = f.Paging.Next
	}
	if !slices.Equal(listed, steps.GetSteps()) {
		t.Errorf("the pages have %d steps, or another order", len(listed))
	}
	if rows := flowAt("/runs/run?state=failed", steps).Rows; len(rows) != 1 || rows[0].GetName() != "s700" {
		t.Errorf("the failed steps are %v", rows)
	}
}
