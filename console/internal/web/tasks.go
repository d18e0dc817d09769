package web

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/shardcron/shardcron/proto/apipb"
)

const tasksPerPage = 20

// taskList is the delayed tasks of one job.
type taskList struct {
	URL, Zone string
	Counts    []taskCount
	State     apipb.TaskState
	Rows      []taskRow
	Paging    paging
	// Key is what the reader looks for, and Found that task.
	Key   string
	Found *taskRow
	// Fault is why the tasks cannot be read. The rest of the job's page comes from memory, and stays.
	Fault string
}

type taskCount struct {
	State apipb.TaskState
	Count int32
	// AtLeast is set if there are too many to count.
	AtLeast bool
}

type taskRow struct {
	*apipb.Task
	Actions []form
}

func taskURL(app, job, key string) string { return withParam(jobURL(app, job), "key", key) }

func newTaskRow(into *page, j *apipb.Job, task *apipb.Task) taskRow {
	on := func(a action) form { return a.onJob(j).of("key", task.GetKey(), task.GetKey()) }
	row := taskRow{Task: task}
	if task.GetState() == apipb.TaskState_TASK_STATE_PENDING {
		row.Actions = into.offer(on(rescheduleTask), on(cancelTask))
	} else if task.GetState() == apipb.TaskState_TASK_STATE_FAILED {
		row.Actions = into.offer(on(retryTask), on(cancelTask))
	}
	return row
}

func (s *Site) addTasks(r *http.Request, into *page, p *jobPage) error {
	j := p.Job
	counts, err := s.API.CountTasks(r.Context(), jobRequest(r))
	l := &taskList{URL: jobURL(j.GetApp(), j.GetName()), Zone: j.GetZone(), Key: r.FormValue("key"), Counts: []taskCount{
		{apipb.TaskState_TASK_STATE_PENDING, counts.GetPending(), counts.GetPendingAtLeast()},
		{apipb.TaskState_TASK_STATE_RUNNING, counts.GetRunning(), false},
		{apipb.TaskState_TASK_STATE_FAILED, counts.GetFailed(), counts.GetFailedAtLeast()},
	}}
	state := cmp.Or(r.FormValue("state"), "pending")
	chosen := slices.IndexFunc(l.Counts, func(c taskCount) bool { return slug(c.State) == state })
	if chosen < 0 {
		return invalid(into.t("%s is %.40q; choose one on the page.", "state", state))
	}
	l.State = l.Counts[chosen].State
	switch {
	case err != nil:
		l.Counts = nil
	case l.Key != "":
		err = s.findTask(r, into, j, l)
	default:
		err = s.listTasks(r, into, j, l)
	}
	l.Fault, p.Tasks = explain(err), l
	return nil
}

func (s *Site) listTasks(r *http.Request, into *page, j *apipb.Job, l *taskList) error {
	token := r.FormValue("page")
	list, err := s.API.ListTasks(r.Context(), &apipb.ListTasksRequest{
		App: j.GetApp(), Job: j.GetName(), State: l.State, PageSize: tasksPerPage, PageToken: token,
	})
	for _, task := range list.GetTasks() {
		l.Rows = append(l.Rows, newTaskRow(into, j, task))
	}
	l.Paging = newPaging(into.Self, token, list.GetNextPageToken()).at("tasks")
	return err
}

// findTask takes outer spaces for part of the key, and failing that for a slip in pasting it.
func (s *Site) findTask(r *http.Request, into *page, j *apipb.Job, l *taskList) error {
	for _, key := range slices.Compact([]string{l.Key, cmp.Or(strings.TrimSpace(l.Key), l.Key)}) {
		task, err := s.API.GetTask(r.Context(), &apipb.TaskRequest{App: j.GetApp(), Job: j.GetName(), Key: key})
		if err == nil {
			l.Found = new(newTaskRow(into, j, task))
		}
		if status.Code(err) != codes.NotFound {
			return err
		}
	}
	return nil
}
