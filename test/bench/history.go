//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/shardcron/shardcron/proto/apipb"
)

// behindLimit is how far behind a console must be to count as not keeping up.
const behindLimit = 10 * time.Second

// history is what the console recorded of the measured fires.
type history struct {
	Succeeded int `json:"succeeded"` // shard runs
	Gaps      int `json:"gaps"`
	// BehindMs is how long after its end the next fire's first run could be read.
	BehindMs float64 `json:"behind_ms"`
}

// A historyReader asks a console through its API, and only after the window has closed.
type historyReader struct{ address, token string }

func (h historyReader) call(ctx context.Context, f func(context.Context, apipb.ConsoleClient) error) error {
	conn, err := grpc.NewClient(h.address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := f(metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+h.token), apipb.NewConsoleClient(conn)); err != nil {
		return fmt.Errorf("read the history: %w", err)
	}
	return nil
}

// behind waits until the history has a run from after the window, and says how old that run's end is.
func (h historyReader) behind(ctx context.Context, w window) (age time.Duration, err error) {
	sleepUntil(ctx, w.Closes)
	// With no filter on outcomes, the answer would also have the runs that only etcd knows of.
	req := &apipb.ListRunsRequest{PageSize: 1, From: timestamppb.New(w.NextFire), Outcomes: []apipb.Outcome{apipb.Outcome_OUTCOME_SUCCEEDED}}
	err = h.call(ctx, func(ctx context.Context, api apipb.ConsoleClient) error {
		return poll(ctx, behindLimit, func() (bool, error) {
			page, err := api.ListRuns(ctx, req)
			for _, run := range page.GetRuns() {
				age = time.Since(run.GetEndTime().AsTime())
			}
			return len(page.GetRuns()) > 0, err
		})
	})
	if errors.Is(err, errOutOfTime) {
		return behindLimit, nil
	}
	return age, err
}

// count reads all runs of the window. It gives stragglers some time to make up the number that handlers counted.
func (h historyReader) count(ctx context.Context, w window, ran int, longestRun time.Duration) (found history, err error) {
	const stragglers = 5 * time.Second
	sleepUntil(ctx, w.NextFire.Add(longestRun))
	err = h.call(ctx, func(ctx context.Context, api apipb.ConsoleClient) error {
		err := poll(ctx, stragglers, func() (done bool, err error) {
			found, err = readRuns(ctx, api, w)
			return found.Succeeded >= ran || found.Gaps > 0, err
		})
		if errors.Is(err, errOutOfTime) {
			return nil // the verdict says what is missing
		}
		return err
	})
	return found, err
}

func readRuns(ctx context.Context, api apipb.ConsoleClient, w window) (found history, err error) {
	req := &apipb.ListRunsRequest{PageSize: 1000, From: timestamppb.New(w.FirstFire), To: timestamppb.New(w.NextFire.Add(-time.Millisecond))}
	for {
		page, err := api.ListRuns(ctx, req)
		for _, run := range page.GetRuns() {
			switch {
			case run.GetGap():
				found.Gaps++
			case run.GetEndTime() != nil:
				found.Succeeded += int(run.GetSucceeded())
			}
		}
		if req.PageToken = page.GetNextPageToken(); err != nil || req.PageToken == "" {
			return found, err
		}
	}
}
