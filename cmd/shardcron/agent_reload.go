package main

import (
	"context"
	"log/slog"
	"os"
	"strings"

	"github.com/shardcron/shardcron/sdk"
)

// reloadAt reads the file again at each signal, until ctx ends.
func (f *agentFlags) reloadAt(ctx context.Context, signals <-chan os.Signal, executor *sdk.Executor, log *slog.Logger) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-signals:
		}
		changes, err := f.reload(executor)
		if err != nil {
			for fault := range strings.SplitSeq(err.Error(), "\n") {
				log.Error("not reloaded; the jobs go on as they were", "fault", fault)
			}
			continue
		}
		log.Info("reloaded", "added", changes.Added, "changed", changes.Changed, "removed", changes.Removed)
		if len(changes.NeedRestart) > 0 {
			log.Warn("these settings keep their old values until a restart", "settings", changes.NeedRestart)
		}
	}
}

func (f *agentFlags) reload(executor *sdk.Executor) (sdk.Changes, error) {
	cfg, err := f.config()
	if err != nil {
		return sdk.Changes{}, err
	}
	return executor.Reload(cfg)
}
