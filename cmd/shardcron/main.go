package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/shardcron/shardcron/cmd/shardcron/internal/operate"
	"github.com/shardcron/shardcron/cmd/shardcron/internal/remote"
	"github.com/shardcron/shardcron/cmd/shardcron/internal/screen"
)

const (
	exitFailure  = int(remote.Failed)
	exitBadInput = int(remote.Invalid)
	// exitSignal plus a signal's number is what shells report for a killed process.
	exitSignal = 128
)

// servingGroup is the group of the commands that drain at a signal.
const servingGroup = "serving"

func main() {
	root := &cobra.Command{
		Use:           "shardcron",
		Short:         "Sharded, scheduled jobs on etcd",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	addGroup(root, servingGroup, "Run:", devCommand(), agentCommand(), consoleCommand())
	addGroup(root, "operating", "Operate, through a console:", operate.Commands()...)
	root.AddCommand(nextCommand(), validateCommand(), importCommand(), schemaCommand(), versionCommand())

	// Whatever fails before this hook is a fault in the command line.
	parsed := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.GroupID == servingGroup {
			cmd.SetContext(untilSignal())
		}
		err := cmd.ValidateRequiredFlags()
		parsed = err == nil
		return err
	}
	cmd, err := root.ExecuteC()
	if err == nil {
		return
	}
	message := strings.Join(screen.Lines(err.Error()), "\n")
	if _, bad := errors.AsType[inputError](err); bad {
		fmt.Fprintln(os.Stderr, message) // no prefix, so that editors can follow file:line
		os.Exit(exitBadInput)
	}
	fmt.Fprintln(os.Stderr, "shardcron:", message)
	if failure, ok := errors.AsType[*remote.Error](err); ok {
		os.Exit(int(failure.Kind))
	}
	if !parsed {
		fmt.Fprintf(os.Stderr, "Run '%s --help' for usage.\n", cmd.CommandPath())
		os.Exit(exitBadInput)
	}
	os.Exit(exitFailure)
}

func addGroup(root *cobra.Command, id, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: id, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = id
		root.AddCommand(cmd)
	}
}

// inputError is a fault in a config file or a flag's value, which no retry mends.
type inputError struct{ error }

// untilSignal returns a context that ends at the first SIGINT or SIGTERM. The
// second ends the process.
func untilSignal() context.Context {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		<-signals
		fmt.Fprintln(os.Stderr, "Stopping once running work has ended. Press Ctrl-C again to stop at once.")
		stop()
		second, _ := (<-signals).(syscall.Signal)
		os.Exit(exitSignal + int(second))
	}()
	return ctx
}

func newLogger(level slog.Level) *slog.Logger {
	return slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
}

func printJSON[T any](value T) error {
	out := screen.New(os.Stdout, os.Stderr)
	out.JSON(value)
	return out.Err()
}
