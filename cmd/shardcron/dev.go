package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/shardcron/shardcron/cmd/shardcron/internal/remote"
	"github.com/shardcron/shardcron/console"
	"github.com/shardcron/shardcron/internal/devetcd"
	"github.com/shardcron/shardcron/sdk"
)

const maxDevExecutors = 100

type devFlags struct {
	file, listen, alertsFile string
	etcd                     devetcd.Config
	executors                int
}

func devCommand() *cobra.Command {
	var f devFlags
	cmd := &cobra.Command{
		Use:   "dev",
		Short: "Run etcd, the console and some executors in one process",
		Long: "Run etcd, the console and some executors in one process, on loopback.\n" +
			"The executors run the script and HTTP jobs of a file, or demo jobs if there is none.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd.Context()) },
	}
	flags := cmd.Flags()
	flags.StringVarP(&f.file, "file", "f", "", "run the script and HTTP jobs of this YAML `file`, on the embedded etcd")
	flags.StringVar(&f.etcd.Dir, "data-dir", defaultDataDir, "the `folder` for etcd's data, the history and the token")
	flags.StringVar(&f.listen, "listen", defaultConsoleAddress, "the console's loopback `HOST:PORT`")
	flags.StringVar(&f.etcd.Listen, "etcd-listen", defaultEtcdAddress, "etcd's loopback `HOST:PORT`")
	flags.IntVar(&f.executors, "executors", 3, "how many executors to run; 0 gives just etcd and the console")
	flags.StringVar(&f.alertsFile, "alerts", "", "a YAML `file` that says where alerts go")
	return cmd
}

func (f *devFlags) run(ctx context.Context) error {
	cfg, err := f.config()
	if err != nil {
		return err
	}
	dir, err := filepath.Abs(f.etcd.Dir)
	if err != nil {
		return err
	}
	alerts, err := loadAlerts(f.alertsFile)
	if err != nil {
		return inputError{err}
	}
	server, err := listenConsole(console.Port{Address: f.listen}, "use 127.0.0.1, or run shardcron console to serve other hosts")
	if err != nil {
		return err
	}
	defer server.Close()
	etcd, err := devetcd.Start(ctx, f.etcd)
	if errors.Is(err, context.Canceled) {
		return nil
	}
	if err != nil {
		return err
	}
	defer etcd.Close() // last, since the executors need it to drain

	cfg.Endpoints = []string{etcd.Endpoint()}
	executors, err := newExecutors(cfg, f.executors)
	if err != nil {
		return err
	}
	tokens, kept, err := consoleTokens("", func() (string, error) { return keptToken(dir) })
	if err != nil {
		return inputError{err}
	}
	consoleConfig := console.Config{
		Endpoints: cfg.Endpoints, Namespace: cfg.Namespace, Logger: newLogger(slog.LevelWarn),
		Tokens: tokens, History: historyFile(dir, cfg.Namespace), Alerts: alerts,
		Started: func() { fmt.Print(f.greeting(server, cfg, dir, kept)) },
	}

	// The console outlasts the executors, so that it shows them draining.
	serving, stopServing := context.WithCancel(context.WithoutCancel(ctx))
	defer stopServing()
	all, running := errgroup.WithContext(ctx)
	all.Go(func() error { return server.Serve(serving, consoleConfig) })
	all.Go(func() error {
		defer stopServing()
		return runExecutors(running, executors)
	})
	all.Go(func() error {
		select {
		case err := <-etcd.Err():
			return err
		case <-serving.Done():
			return nil
		}
	})
	return all.Wait()
}

// greeting says where everything is. The token is empty if the user has set their own.
func (f *devFlags) greeting(server *console.Server, cfg sdk.Config, dir, token string) string {
	text := fmt.Sprintf("Console  %s\netcd     %s\nData     %s\n", server.URL(), cfg.Endpoints[0], dir)
	var variables []string
	if token != "" {
		text += "Log in   " + server.LoginLink(token) + "\n"
		variables = append(variables, operatorTokenVariable+"="+token)
	}
	if server.Addr() != defaultConsoleAddress {
		variables = append(variables, remote.ServerVariable+"="+server.Addr())
	}
	if len(variables) > 0 {
		text += "CLI      export " + strings.Join(variables, " ") + "\n"
	}
	text += "\n"
	if f.executors > 0 {
		text += fmt.Sprintf("Running %s of app %s on %s. ",
			countDeclarations(cfg), cfg.App, english.Plural(f.executors, "executor", ""))
	}
	return text + "Press Ctrl-C to stop.\n"
}

// config returns the executors' config, but for etcd's address.
func (f *devFlags) config() (cfg sdk.Config, err error) {
	if f.executors < 0 || f.executors > maxDevExecutors {
		return cfg, inputError{fmt.Errorf("--executors is %d; use 0 to %d", f.executors, maxDevExecutors)}
	}
	if f.file == "" {
		cfg = demo()
	} else if cfg, err = loadAgentFile(f.file); err != nil {
		return cfg, err
	}
	// A file's way into its own etcd is of no use on the embedded one.
	cfg.TLS, cfg.Username, cfg.Password = nil, "", ""
	cfg.Logger = cmp.Or(cfg.Logger, newLogger(slog.LevelWarn))
	return cfg, nil
}

func newExecutors(cfg sdk.Config, count int) (executors []*sdk.Executor, err error) {
	executors = make([]*sdk.Executor, count)
	name := cmp.Or(cfg.Name, cfg.App)
	for i := range executors {
		cfg.Name = fmt.Sprintf("%s-%d", name, i+1)
		if executors[i], err = sdk.New(cfg); err != nil {
			return nil, inputError{err}
		}
	}
	return executors, nil
}

// runExecutors returns when ctx has ended or one has failed, and all have drained.
func runExecutors(ctx context.Context, executors []*sdk.Executor) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, executor := range executors {
		group.Go(func() error { return executor.Run(ctx) })
	}
	<-ctx.Done()
	return group.Wait()
}
