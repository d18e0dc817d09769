package store

import (
	"context"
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
