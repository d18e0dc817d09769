package sdk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/shardcron/shardcron/internal/procgroup"
)

const defaultKillAfter = 10 * time.Second

// Script is a [Handler] that runs a program for each attempt. Set one of Shell
// and Command. The exit code decides the outcome. The output is the attempt's
// log, and a failure's error has its last lines.
//
// The shard arrives in SHARDCRON_* environment variables, and never as part of
// the command. The executor's own SHARDCRON_*, ETCD_* and ETCDCTL_* variables
// are not passed on. A step's results and a task's payload are in files that
// such variables name.
//
// When the attempt is cancelled, or a continuous job's is asked to yield, the
// script and the processes it started get TERM and then KILL. They are killed
// at once when the script has exited, and when the executor dies.
type Script struct {
	// Shell is a command line for /bin/sh, or for PowerShell on Windows.
	Shell string `yaml:"shell"`
	// Command is a program and its arguments, which no shell interprets.
	Command []string `yaml:"command"`
	// Dir is the working folder. Empty means the executor's, or the file's if
	// the script comes from one.
	Dir string `yaml:"dir"`
	// Env is added to the environment that the script inherits.
	Env map[string]string `yaml:"env" secret:"true"`
	// ElasticJobContext adds ElasticJob's JSON context as the last argument. A
	// Shell line finds it in "$1". As in Java, a Command whose file has no #! line
	// is then run by /bin/sh.
	ElasticJobContext bool `yaml:"elasticjob_context"`
	// SuccessCodes are exit codes that count as success, besides 0.
	SuccessCodes []int `yaml:"success_codes"`
	// PermanentCodes are exit codes that fail the shard with no retry.
	PermanentCodes []int `yaml:"permanent_codes"`
	// KillAfter is the time from TERM to KILL. The default is 10s. An interrupt
	// cuts it short, so that the script is gone before its shard starts elsewhere.
	KillAfter time.Duration `yaml:"kill_after" nonzero:"use 1ms or more"`

	// dir is the folder of the file that the script comes from, if any.
	dir string
}

func (Script) isScript() {}

// Run runs the script for one shard and waits for it to exit.
func (s Script) Run(ctx context.Context, shard Shard) error {
	if err := s.validate(); err != nil {
		return Permanent(err)
	}
	if shard.Continuous {
		var stop context.CancelFunc
		ctx, stop = untilYield(ctx, shard)
		defer stop()
	}
	var files scriptFiles
	defer files.remove(shard)
	if err := files.prepare(ctx, shard); err != nil {
		return fmt.Errorf("script: %w", err)
	}
	cmd := s.command(shard)
	cmd.Env = append(cmd.Env, files.env...)
	output := newScriptOutput(shard)
	interrupted, margin := shard.interruption()
	options := procgroup.Options{
		Output: output,
		Grace:  cmp.Or(s.KillAfter, defaultKillAfter),
		// The other half is for KILL to take effect on a busy machine.
		Hurry: interrupted, HurriedGrace: margin / 2,
	}
	err := procgroup.Run(ctx, cmd, options)
	// Java gives a file with no #! line to the shell, and ElasticJob's scripts rely on it.
	if s.ElasticJobContext && errors.Is(err, syscall.ENOEXEC) {
		direct := cmd
		cmd = exec.Command("/bin/sh", append([]string{"--", direct.Path}, direct.Args[1:]...)...)
		cmd.Dir, cmd.Env = direct.Dir, direct.Env
		err = procgroup.Run(ctx, cmd, options)
	}
	lines := output.end()

	code := -1
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	}
	switch {
	case err == nil || slices.Contains(s.SuccessCodes, code):
		return files.collect(shard)
	case cmd.Process == nil && ctx.Err() == nil:
		return fmt.Errorf("script: %w", explainStart(err, cmd.Dir))
	case slices.Contains(s.PermanentCodes, code):
		err = Permanent(err)
	}
	if lines != "" {
		return fmt.Errorf("script: %w: %s", err, lines)
	}
	return fmt.Errorf("script: %w", err)
}

// untilYield returns a context that also ends, with the cause [ErrYielded], when
// the shard is asked to yield.
func untilYield(ctx context.Context, shard Shard) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		select {
		case <-shard.Yielding():
			cancel(ErrYielded)
		case <-ctx.Done():
		}
	}()
	return ctx, func() { cancel(nil) }
}

func (s Script) command(shard Shard) *exec.Cmd {
	argv := slices.Clone(s.Command)
	if s.Shell != "" {
		argv = shellCommand(s.Shell)
	}
	if s.ElasticJobContext {
		argv = append(argv, elasticJobContext(shard))
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = s.Dir
	if !filepath.IsAbs(s.Dir) {
		cmd.Dir = filepath.Join(s.dir, s.Dir)
	}
	cmd.Env = slices.DeleteFunc(cmd.Environ(), isExecutorVariable)
	for name, value := range s.Env {
		cmd.Env = append(cmd.Env, name+"="+value) // The last of a name wins.
	}
	for _, fact := range shardFacts(shard) {
		cmd.Env = append(cmd.Env, fact.variable+"="+fact.value)
	}
	return cmd
}

// isExecutorVariable picks out what may hold the executor's API token or its
// login to etcd, which are not a script's to see.
func isExecutorVariable(entry string) bool {
	family, _, found := strings.Cut(entry, "_")
	return found && (strings.EqualFold(family, "SHARDCRON") || strings.EqualFold(family, "ETCD") || strings.EqualFold(family, "ETCDCTL"))
}

// explainStart says what the system's terse reasons for not starting a program
// mean. It blames the program even for a missing folder.
func explainStart(err error, dir string) error {
	if info, dirErr := os.Stat(cmp.Or(dir, ".")); dirErr != nil || !info.IsDir() {
		return fmt.Errorf("cannot work in %s: %w; create the folder or correct dir", dir, cmp.Or(errors.Unwrap(dirErr), error(syscall.ENOTDIR)))
	}
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return fmt.Errorf("%w; command takes a program and then each argument as an item, and a program in the working folder needs ./", err)
	case errors.Is(err, os.ErrNotExist):
		return fmt.Errorf("%w; check the path, and the interpreter and line ending of its #! line", err)
	case errors.Is(err, os.ErrPermission):
		return fmt.Errorf("%w; make the file executable", err)
	case errors.Is(err, syscall.ENOEXEC):
		return fmt.Errorf("%w; start the file with a line such as #!/bin/sh", err)
	}
	return err
}
