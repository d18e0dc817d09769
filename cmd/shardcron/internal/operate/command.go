package operate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"

	"github.com/shardcron/shardcron/cmd/shardcron/internal/remote"
	"github.com/shardcron/shardcron/cmd/shardcron/internal/screen"
)

// Commands returns the commands, to be added to the root.
func Commands() []*cobra.Command {
	commands := []*cobra.Command{jobCommand(), workflowCommand(), taskCommand(), runCommand(), instanceCommand(), appCommand(), auditCommand(), alertsCommand()}
	for _, cmd := range commands {
		flags := cmd.PersistentFlags()
		flags.String("server", "", "the console's `address`: HOST:PORT, or a URL (default $"+remote.ServerVariable+", or "+remote.DefaultServer+")")
		flags.String("ca", "", "the PEM `file` of the authority of the console's certificate (default $"+remote.CAVariable+", or the system's)")
		flags.Bool("json", false, "print the result as JSON")
	}
	return commands
}

// session is what a command works with.
type session struct {
	*screen.Screen
	api    *remote.Client
	asJSON bool
}

// connect reads the flags that [Commands] gives to all.
func connect(cmd *cobra.Command) (*session, error) {
	flag := func(name string) string { return cmd.Flag(name).Value.String() }
	api, err := remote.New(remote.Config{
		Server: cmp.Or(flag("server"), os.Getenv(remote.ServerVariable), remote.DefaultServer),
		CAFile: cmp.Or(flag("ca"), os.Getenv(remote.CAVariable)),
		Token:  os.Getenv(remote.TokenVariable),
	})
	return &session{screen.New(cmd.OutOrStdout(), cmd.ErrOrStderr()), api, flag("json") == "true"}, err
}

type action func(ctx context.Context, s *session, args []string) error

// command returns a command that calls the console. Its arguments are those in
// its use line, where brackets mark what may be left out and dots what may
// repeat. There is a completer for each, and the last one serves for repeats.
func command(use, short string, do action, completers ...completer) *cobra.Command {
	return &cobra.Command{
		Use:               use,
		Short:             short,
		Args:              checkArguments,
		ValidArgsFunction: completeArguments(completers),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := connect(cmd)
			if err != nil {
				return err
			}
			defer s.api.Close()
			stale, err := s.api.Greet(cmd.Context())
			if stale {
				s.Remark("The console cannot reach etcd, so what it shows may be out of date.")
			}
			if err == nil {
				err = do(cmd.Context(), s, args)
			}
			return cmp.Or(s.api.Explain(err), s.Err())
		},
	}
}

func checkArguments(cmd *cobra.Command, args []string) error {
	wanted := strings.Fields(cmd.Use)[1:]
	if len(args) < len(wanted) && !strings.HasPrefix(wanted[len(args)], "[") {
		return fmt.Errorf("%s is missing; write %s", strings.TrimSuffix(wanted[len(args)], "..."), cmd.UseLine())
	}
	if len(args) > len(wanted) && !repeats(cmd) {
		return fmt.Errorf("%.100q is one argument too many; write %s", args[len(wanted)], cmd.UseLine())
	}
	return nil
}

func repeats(cmd *cobra.Command) bool { return strings.Contains(cmd.Use, "...") }

type jobAction = func(ctx context.Context, s *session, job remote.Address, rest []string) error

// onJob returns an action whose first argument is a job, and which gets the rest.
func onJob(do jobAction) action {
	return func(ctx context.Context, s *session, args []string) error {
		job, err := s.api.FindJob(ctx, args[0])
		if err != nil {
			return err
		}
		return do(ctx, s, job, args[1:])
	}
}

// group returns a command that only holds others. Left to itself, cobra would
// answer a misspelt one with the help and exit code 0.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use:                        name,
		Short:                      short,
		SuggestionsMinimumDistance: 2,
		RunE:                       func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			problem := fmt.Sprintf("%s has no command %.100q", name, args[0])
			if alike := cmd.SuggestionsFor(args[0]); len(alike) > 0 {
				problem += "; did you mean " + strings.Join(alike, " or ") + "?"
			}
			return errors.New(problem)
		},
	}
	cmd.AddCommand(commands...)
	return cmd
}

// report prints the console's answer to a change, or a sentence on it.
func (s *session) report(answer proto.Message, format string, args ...any) {
	if s.asJSON {
		s.JSON(screen.Message{Message: answer})
	} else {
		s.Say(format, args...)
	}
}
