package operate

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/shardcron/shardcron/cmd/shardcron/internal/remote"
	"github.com/shardcron/shardcron/cmd/shardcron/internal/screen"
	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/proto/apipb"
)

type logsFlags struct {
	follow bool
	tail   func() *int32
	shard  func() *int32
}

func logsCommand() *cobra.Command {
	var f logsFlags
	cmd := command("logs RUN", "Print what a run's handlers and scripts have logged", onRun(f.run), runs)
	cmd.Example = "  shardcron run logs -f billing/settle"
	cmd.Flags().BoolVarP(&f.follow, "follow", "f", false, "go on until the run has ended; with --json, print one object to a line")
	tail := cmd.Flags().Int32("tail", 0, fmt.Sprintf("start with the last so `many` lines, up to %d", remote.MaxPage))
	f.tail = func() *int32 { return ifSet(cmd, "tail", tail) }
	f.shard = shardFlag(cmd, "print only the lines of this `shard`")
	return cmd
}

func (f *logsFlags) run(ctx context.Context, s *session, run *apipb.Run) error {
	req := &apipb.ListLogsRequest{RunId: run.GetId(), Shard: f.shard(), PageSize: remote.MaxPage}
	if tail := f.tail(); tail != nil {
		if *tail < 1 || *tail > remote.MaxPage {
			return remote.Failf(remote.Invalid, "--tail is %d; use 1 to %d, or leave it out for all lines", *tail, remote.MaxPage)
		}
		req.Tail, req.PageSize = true, *tail
	}
	var array []*apipb.LogLine
	count := 0
	take := func(lines []*apipb.LogLine) error {
		count += len(lines)
		for _, line := range lines {
			switch {
			case !s.asJSON:
				s.Quote(logPrefix(line), line.GetText())
			case f.follow:
				s.JSONLine(screen.Message{Message: line})
			default:
				array = append(array, line)
			}
		}
		return s.Err()
	}
	err := s.api.ReadLogs(ctx, req, take)
	// A run's last lines may reach the console a moment after its result.
	if complete := run.GetEndTime() != nil && f.tail() == nil; err == nil && (f.follow || complete) {
		err = s.api.TailLogs(ctx, req, take, s.remarkAway)
	}
	switch {
	case err != nil:
		return err
	case s.asJSON && !f.follow:
		s.JSON(screen.Messages(array))
	case count == 0:
		s.Remark("The console has no such lines of this run. 'shardcron run show %s' has the last lines of a failed attempt.", run.GetId())
	}
	return nil
}

func logPrefix(line *apipb.LogLine) string {
	at := line.GetTime().AsTime().In(time.Local).Format("2006-01-02 15:04:05.000 -07:00")
	shard := int(line.GetShard())
	source := fmt.Sprintf("[%s%s #%d %s]", given(shard/lanes.Width != lanes.ListenerChunk, "shard "), lanes.Name(shard), line.GetAttempt(), line.GetInstance())
	return join(" ", at, source, line.GetLevel()) + " "
}
