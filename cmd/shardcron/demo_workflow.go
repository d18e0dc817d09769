package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/shardcron/shardcron/sdk"
)

// withDemoWorkflow adds a diamond whose one branch fails now and then.
func withDemoWorkflow(cfg sdk.Config) sdk.Config {
	cfg.Jobs = append(cfg.Jobs,
		sdk.Job{Name: "warehouse-copy", Description: "Steps of refresh-warehouse, two of them at once", Shards: 3, Overlap: sdk.OverlapAllow},
		sdk.Job{Name: "warehouse-notify", Description: "A step that runs only after a failure"},
	)
	cfg.Handlers["warehouse-copy"] = sdk.Simple(copyTable)
	cfg.Handlers["warehouse-notify"] = sdk.Simple(func(_ context.Context, s sdk.Shard) error {
		s.Logger().Warn("the warehouse is out of date")
		return nil
	})
	cfg.Workflows = []sdk.Workflow{{
		Name: "refresh-warehouse", Description: "A workflow that fails now and then, and can be resumed", Every: 30 * time.Second,
		Steps: map[string]sdk.Step{
			"extract":   {Job: "warehouse-copy"},
			"orders":    {Job: "warehouse-copy", After: []string{"extract"}},
			"customers": {Job: "warehouse-copy", After: []string{"extract"}},
			"load":      {Job: "warehouse-copy", After: []string{"orders", "customers"}},
			"notify":    {Job: "warehouse-notify", After: []string{"load"}, When: sdk.WhenFailure},
		},
	}}
	return cfg
}

func copyTable(ctx context.Context, s sdk.Shard) error {
	if err := inSteps(ctx, s, "copied a batch", 4, 900*time.Millisecond); err != nil {
		return err
	}
	if s.Step != nil && s.Step.Name == "customers" && s.Index == 1 && rand.N(4) == 0 {
		return errors.New("copy the customers: the table is locked")
	}
	return s.SetResult(fmt.Appendf(nil, "%d rows", 1000+rand.N(1000)))
}
