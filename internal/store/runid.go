package store

import (
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"
	"time"
)

// RunID is the name that users see for a run: unique in the namespace, and the
// same for every shard and attempt. name is from [storepb.RunName].
func RunID(app, job, name string) string { return app + ":" + job + ":" + name }

// SplitRunID undoes [RunID], and reports whether id has its three parts.
func SplitRunID(id string) (app, job, name string, ok bool) {
	parts := strings.Split(id, ":")
	if len(parts) != 3 {
		return "", "", "", false
	}
	return parts[0], parts[1], parts[2], parts[2] != ""
}

// RetryKey is the caller's id under which an ended run is retried. Whoever
// retries that run comes to the same key, so its retries form one chain. The
// time tells apart runs whose id has been used twice.
func RetryKey(runID string, ended time.Time) string {
	return fmt.Sprintf("retry of %s, ended %d", runID, ended.UnixMicro())
}

// StepRunName names the run of a job that is one step of a workflow's run. Run
// ids are unique only within an app, so it has a hash of the workflow's address.
func StepRunName(app, workflow string, run uint64, step int) string {
	return fmt.Sprintf("%sstep~%s~%d~%08x", TriggerPrefix, strconv.FormatUint(run, 36), step, crc32.ChecksumIEEE([]byte(app+"/"+workflow)))
}
