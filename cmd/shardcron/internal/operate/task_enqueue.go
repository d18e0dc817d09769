package operate

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"

	"github.com/shardcron/shardcron/cmd/shardcron/internal/remote"
	"github.com/shardcron/shardcron/proto/apipb"
	"github.com/shardcron/shardcron/sdk"
)

const (
	// maxTaskFile bounds memory: a file is checked whole before any of it is sent.
	maxTaskFile = 256 << 20
	// batchBytes leaves room in the console's 1 MiB for one more task, and for framing.
	batchBytes = 768 << 10
)

type enqueueFlags struct {
	cmd                        *cobra.Command
	payload, payloadFile, file string
	due                        dueText
}

func enqueueCommand(complete completer) *cobra.Command {
	f := &enqueueFlags{}
	f.cmd = command("enqueue JOB [KEY]", "Add one task, or a file of them; a key that is known changes nothing", onJob(f.run), complete)
	f.cmd.Example = `  shardcron task enqueue shop/cancel-unpaid order-17 --in 30m --payload '{"order": 17}'
  echo '{"key": "order-18", "in": "30m", "payload": {"order": 18}}' | shardcron task enqueue shop/cancel-unpaid -f -`
	flags := f.cmd.Flags()
	flags.StringVar(&f.payload, "payload", "", "the `text` for the handler")
	flags.StringVar(&f.payloadFile, "payload-file", "", "a `file` with the payload, or - for standard input")
	flags.StringVarP(&f.file, "file", "f", "", "a `file` with a task on each line, in JSON, or - for standard input")
	f.due.addFlags(f.cmd)
	f.cmd.MarkFlagsMutuallyExclusive("payload", "payload-file", "file")
	return f.cmd
}

func (f *enqueueFlags) run(ctx context.Context, s *session, job remote.Address, keys []string) error {
	if (len(keys) == 0) == (f.file == "") {
		return remote.Failf(remote.Invalid, "give either a KEY for one task, or --file for many")
	}
	zone, err := s.zoneOf(ctx, job)
	if err != nil {
		return err
	}
	usual, err := f.due.read("--", zone)
	if err != nil {
		return err
	}
	if f.file != "" {
		return f.enqueueFile(ctx, s, job, usual, zone)
	}
	payload := []byte(f.payload)
	if f.cmd.Flags().Changed("payload-file") {
		if payload, err = f.readFile("--payload-file", f.payloadFile, sdk.MaxTaskPayload); err != nil {
			return err
		}
	}
	task, err := newTask(keys[0], payload, usual)
	if err != nil {
		return remote.Failf(remote.Invalid, "%v", err)
	}
	answer, err := enqueue(ctx, s, job, []*apipb.NewTask{task})
	switch {
	case err != nil:
	case answer.Added[0]:
		s.report(answer, "Enqueued task %s, due %s.", task.Key, usual.words(zone))
	default:
		s.report(answer, "Task %s is known already, so nothing was changed.", task.Key)
	}
	return err
}

func (f *enqueueFlags) enqueueFile(ctx context.Context, s *session, job remote.Address, usual due, zone *time.Location) error {
	text, err := f.readFile("--file", f.file, maxTaskFile)
	if err != nil {
		return err
	}
	tasks, err := readTasks(text, usual, zone)
	if err != nil {
		return remote.Failf(remote.Invalid, "--file: %v. Nothing was enqueued", err)
	}
	answer, err := enqueue(ctx, s, job, tasks)
	if err != nil {
		if sent := len(answer.Added); sent > 0 {
			s.Remark("The first %d tasks of %d are enqueued. To send the whole file again is harmless.", sent, len(tasks))
		}
		return err
	}
	added := 0
	for _, isNew := range answer.Added {
		if isNew {
			added++
		}
	}
	s.report(answer, "Tasks enqueued: %d.%s", added, given(added < len(tasks), fmt.Sprintf(" Known already, and left as they are: %d.", len(tasks)-added)))
	return nil
}

func (f *enqueueFlags) readFile(flag, path string, limit int64) ([]byte, error) {
	in := f.cmd.InOrStdin()
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, remote.Failf(remote.Invalid, "%s: %v", flag, err)
		}
		defer file.Close()
		in = file
	}
	data, err := io.ReadAll(io.LimitReader(in, limit+1))
	switch {
	case err != nil:
		return nil, remote.Failf(remote.Invalid, "%s: %v", flag, err)
	case int64(len(data)) > limit:
		return nil, remote.Failf(remote.Invalid, "%s has more than %s, which is the limit; make it smaller", flag, humanize.IBytes(uint64(limit)))
	}
	return data, nil
}

// enqueue sends tasks in as many calls as it takes. Even with an error, the
// answer covers those that were sent.
func enqueue(ctx context.Context, s *session, job remote.Address, tasks []*apipb.NewTask) (*apipb.EnqueueTasksResponse, error) {
	all := &apipb.EnqueueTasksResponse{}
	for len(tasks) > 0 {
		n := 0
		for size := 0; n < min(len(tasks), sdk.MaxTaskBatch) && size < batchBytes; n++ {
			size += proto.Size(tasks[n])
		}
		answer, err := s.api.EnqueueTasks(ctx, &apipb.EnqueueTasksRequest{App: job.App, Job: job.Name, Tasks: tasks[:n]})
		if err != nil {
			return all, err
		}
		all.Added, tasks = append(all.Added, answer.GetAdded()...), tasks[n:]
	}
	return all, nil
}
