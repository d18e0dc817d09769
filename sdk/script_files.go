package sdk

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sync/errgroup"
)

// The variables that name a script's files.
const (
	resultVariable   = "SHARDCRON_RESULT_FILE"
	upstreamVariable = "SHARDCRON_UPSTREAM_DIR"
	payloadVariable  = "SHARDCRON_TASK_PAYLOAD_FILE"
)

// upstreamReads is how many steps' results are read from etcd at once.
const upstreamReads = 16

// scriptFiles is the folder through which one attempt's script gets and leaves
// data that no variable could hold. A plain run has none.
type scriptFiles struct {
	dir    string
	env    []string
	result string
}

// prepare writes what the script may read. Call remove afterwards, whatever the error.
func (f *scriptFiles) prepare(ctx context.Context, shard Shard) (err error) {
	if shard.Step == nil && shard.Task == nil {
		return nil
	}
	temp, err := filepath.Abs(os.TempDir()) // The script works in another folder.
	if err == nil {
		f.dir, err = os.MkdirTemp(temp, "shardcron-")
	}
	if err != nil {
		return fmt.Errorf("make a folder for its files: %w; set TMPDIR to a writable folder", err)
	}
	if shard.Task != nil {
		return os.WriteFile(f.name(payloadVariable, "payload"), shard.Task.Payload, 0o600)
	}
	f.result = f.name(resultVariable, "result")
	return writeUpstream(ctx, shard, f.name(upstreamVariable, "upstream"))
}

// name returns the path of a file in the folder, and puts it in a variable.
func (f *scriptFiles) name(variable, file string) string {
	path := filepath.Join(f.dir, file)
	f.env = append(f.env, variable+"="+path)
	return path
}

// writeUpstream makes dir/STEP for each step before this one, with a file for
// each shard that left a result.
func writeUpstream(ctx context.Context, shard Shard, dir string) error {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(upstreamReads)
	for _, step := range shard.Step.After {
		reads.Go(func() error {
			results, err := shard.Upstream(ctx, step)
			if err == nil {
				err = os.Mkdir(filepath.Join(dir, step), 0o700)
			}
			for i := 0; err == nil && i < len(results); i++ {
				err = os.WriteFile(filepath.Join(dir, step, strconv.Itoa(results[i].Shard)), results[i].Data, 0o600)
			}
			return err
		})
	}
	return reads.Wait()
}

// collect makes what the script has written the shard's result.
func (f *scriptFiles) collect(shard Shard) error {
	if f.result == "" {
		return nil
	}
	data, err := readResult(f.result)
	if err == nil {
		err = shard.SetResult(data)
	}
	if err != nil {
		return fmt.Errorf("script: %s: %w", resultVariable, err)
	}
	return nil
}

// readResult reads just enough to tell a result that is too large.
func readResult(path string) ([]byte, error) {
	switch info, err := os.Stat(path); {
	case errors.Is(err, os.ErrNotExist):
		return nil, nil
	case err == nil && !info.Mode().IsRegular(): // Opening a pipe would wait for ever.
		return nil, Permanent(errors.New("it is not a plain file; write the result to it"))
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, MaxStepResult+1))
}

func (f *scriptFiles) remove(shard Shard) {
	if f.dir == "" {
		return
	}
	if err := os.RemoveAll(f.dir); err != nil {
		shard.Logger().Warn("cannot remove the script's files", "cause", err)
	}
}
