package main

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/cobra"

	"github.com/shardcron/shardcron/internal/field"
	"github.com/shardcron/shardcron/internal/yamlfile"
	"github.com/shardcron/shardcron/sdk"
	"github.com/shardcron/shardcron/sharding"
)

type agentFlags struct {
	file, name, listen string
	endpoints          []string
}

func agentCommand() *cobra.Command {
	var f agentFlags
	cmd := &cobra.Command{
		Use:   "agent -f FILE",
		Short: "Run an executor for the script and HTTP jobs in a file",
		Long: "Run an executor for the script and HTTP jobs in a file.\n" +
			"At SIGHUP it reads the file again, and keeps the old jobs if the new file is bad.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd.Context()) },
	}
	cmd.Flags().StringVarP(&f.file, "file", "f", "", "the YAML `file` with the jobs")
	cmd.Flags().StringSliceVar(&f.endpoints, "etcd", nil, "etcd's `HOST:PORT`, or several with commas, in place of the file's")
	cmd.Flags().StringVar(&f.name, "name", "", "this instance's `name` in the console (default: the file's, or HOSTNAME-PID)")
	cmd.Flags().StringVar(&f.listen, "listen", "", "serve /metrics, /healthz and /readyz on this `HOST:PORT`, with no login (default: open no port)")
	_ = cmd.MarkFlagRequired("file") // fails only for a flag that does not exist
	return cmd
}

func (f *agentFlags) run(ctx context.Context) error {
	// This comes first, since a SIGHUP that nobody waits for ends the process.
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	cfg, err := f.config()
	if err != nil {
		return err
	}
	cfg.Logger = newLogger(slog.LevelInfo)
	metrics := prometheus.NewRegistry()
	if f.listen != "" {
		cfg.Registerer = metrics
	}
	executor, err := sdk.New(cfg)
	if err != nil {
		return inputError{err}
	}
	if f.listen != "" {
		stop, err := serveProbes(f.listen, executor, metrics, cfg.Logger)
		if err != nil {
			return err
		}
		defer stop()
	}
	go f.reloadAt(ctx, hangups, executor, cfg.Logger)
	return executor.Run(ctx)
}

// config returns the file's config, with the flags on top.
func (f *agentFlags) config() (sdk.Config, error) {
	cfg, err := loadAgentFile(f.file)
	if len(f.endpoints) > 0 {
		cfg.Endpoints = f.endpoints
	}
	cfg.Name = cmp.Or(f.name, cfg.Name)
	return cfg, err
}

// loadAgentFile loads a file whose jobs can all run with no code behind them.
func loadAgentFile(file string) (sdk.Config, error) {
	cfg, err := sdk.LoadConfig(file)
	if err != nil {
		return cfg, inputError{err}
	}
	faults := badStepJobs(cfg)
	if len(cfg.Jobs)+len(cfg.Workflows) == 0 {
		faults.Addf("jobs", "add a job with script or http", "there are none")
	}
	for _, j := range cfg.Jobs {
		if cfg.Handlers[j.Name] == nil {
			faults.Add(field.Errorf(j.Name, "add script: {shell: ./run.sh} or http: {url: ...}, or run the file from a service that embeds the SDK",
				"the job has no script or http, and this command runs nothing else"), "jobs")
		}
	}
	if faults = append(faults, unknownStrategies(cfg)...); len(faults) > 0 {
		return cfg, inputError{yamlfile.Locate(file, faults)}
	}
	return cfg, nil
}

// unknownStrategies finds the strategies that only a service's code could supply.
func unknownStrategies(cfg sdk.Config) (faults field.Errors) {
	for _, j := range cfg.Jobs {
		if strategy := j.WithDefaults().Strategy; !sharding.Builtin(strategy) {
			remedy := "use one of " + strings.Join(sharding.Builtins(), ", ")
			faults.Add(field.Errorf("strategy", remedy, "%q is not a known strategy", strategy), "jobs", j.Name)
		}
	}
	return faults
}
