package store

import (
	"context"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/shardcron/shardcron/proto/storepb"
)

func TestFollowingARunGivesEachRecordAfterTheRevisionOnce(t *testing.T) {
	app, _ := newApp(t)
	term, _ := lead(t, join(t, app))
	record := func(number uint64) {
		journal, err := proto.Marshal(&storepb.JournalRecord{Runs: []*storepb.RunUpdate{{Job: "settle", Run: &storepb.Run{Id: number, Name: "r-1"}}}})
		must(t, err)
		must(t, term.Commit(t.Context(), &Batch{Number: number, Journal: journal}))
	}
	record(1)
	after := term.sequence
	record(2)

	const last = 50
	ids := make(chan uint64, 2*last)
	background(t, func(ctx context.Context) error {
		app.FollowRun(ctx, "settle", "r-1", after, func(news RunNews) { ids <- news.Update.Run.Id })
		return nil
	})
	for number := uint64(3); number <= last; number++ { // some fall between the watch and the listing
		record(number)
	}
	for want := uint64(2); want <= last; want++ {
		if got := receive(t, ids); got != want {
			t.Fatalf("got record %d, want %d", got, want)
		}
	}
}

func TestReadingARunGoesBackToItsStartAndNoFurther(t *testing.T) {
	const hour = 3600 * 1_000_000
	app, _ := newApp(t)
	record := func(number, id uint64, name string) {
		journal, err := proto.Marshal(&storepb.JournalRecord{Runs: []*storepb.RunUpdate{{Job: "settle", Run: &storepb.Run{Id: id, Name: name, EndedAt: int64(number)}}}})
		must(t, err)
		put(t, app, app.key(journalDir)+hex(number), string(journal))
	}
	record(2, 1, "r-1") // an earlier run of that name
	want := []int64{100*hour + 1, 101 * hour, 102 * hour}
	for _, number := range want {
		record(uint64(number), 100*hour, "r-1")
	}
	record(103*hour, 103*hour-1, "r-2")

	for _, newest := range []uint64{103 * hour, 102 * hour, 104 * hour} {
		news, _, err := app.ReadRun(t.Context(), RunSearch{Job: "settle", Name: "r-1", Newest: newest})
		must(t, err)
		var got []int64
		for _, n := range news {
			got = append(got, n.Update.Run.EndedAt)
		}
		if !slices.Equal(got, want) {
			t.Errorf("back from %d, read the records %d, want %d", newest, got, want)
		}
	}
	if news, _, err := app.ReadRun(t.Context(), RunSearch{Job: "settle", Name: "r-1", Floor: 102*hour + 1, Newest: 103 * hour}); err != nil || len(news) > 0 {
		t.Errorf("above the floor, got %v, %v; want nothing", news, err)
	}
}
