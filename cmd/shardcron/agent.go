package main

import (
	"cmp"
	"log/slog"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/cobra"

	"github.com/shardcron/shardcron/internal/field"
	"github.com/shardcron/shardcron/internal/yamlfile"
	"github.com/shardcron/shardcron/sdk"
	"github.com/shardcron/shardcron/sharding"
)

func agentCommand() *cobra.Command {
	var file, name, listen string
	var endpoints []string
	cmd := &cobra.Command{
		Use:   "agent -f FILE",
		Short: "Run an executor for the script and HTTP jobs in a file",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := loadAgentFile(file)
			if err != nil {
				return err
			}
			if len(endpoints) > 0 {
				cfg.Endpoints = endpoints
			}
			cfg.Name, cfg.Logger = cmp.Or(name, cfg.Name), newLogger(slog.LevelInfo)
			metrics := prometheus.NewRegistry()
			if listen != "" {
				cfg.Registerer = metrics
			}
			executor, err := sdk.New(cfg)
			if err != nil {
				return inputError{err}
			}
			if listen != "" {
				stop, err := serveProbes(listen, executor, metrics, cfg.Logger)
				if err != nil {
					return err
				}
				defer stop()
			}
			return executor.Run(cmd.Context())
		},
	}
	cmd.Flags().StringVarP(&file, "file", "f", "", "the YAML `file` with the jobs")
	cmd.Flags().StringSliceVar(&endpoints, "etcd", nil, "etcd's `HOST:PORT`, or several with commas, in place of the file's")
	cmd.Flags().StringVar(&name, "name", "", "this instance's `name` in the console (default: the file's, or HOSTNAME-PID)")
	cmd.Flags().StringVar(&listen, "listen", "", "serve /metrics, /healthz and /readyz on this `HOST:PORT`, with no login (default: open no port)")
	_ = cmd.MarkFlagRequired("file") // fails only for a flag that does not exist
	return cmd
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
