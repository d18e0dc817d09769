package store

import "testing"

func TestDroppingAJobsShelfDeletesAllItsRunsAndNoOtherJobs(t *testing.T) {
	app, _ := newApp(t)
	term, _ := lead(t, join(t, app))
	must(t, term.Commit(t.Context(), &Batch{Number: 1, Parcels: []Parcel{
		{Shelf: PayloadShelf("billing", "settle", 1)}, {Shelf: StepShelf("billing", "settle", 2, "load")}, {Shelf: OutputShelf("billing", "settlement", 1)},
	}}))
	must(t, term.Commit(t.Context(), &Batch{Number: 2, DropShelves: []Shelf{JobShelf("billing", "settle")}}))
	if all, other := count(t, app, dataDir), count(t, app, dataDir+"settlement/"); all != 1 || other != 1 {
		t.Errorf("%d parcels are left, %d of them the other job's; want that one alone", all, other)
	}
}
