package remote

import (
	"context"

	"google.golang.org/grpc"

	"github.com/shardcron/shardcron/proto/apipb"
)

// MaxPage is the most that the console puts on one page.
const MaxPage = 1000

// All is the limit that reads a list to its end.
const All = 0

// List is the start of a list, from as many pages as it took.
type List[T any] struct {
	Items []T
	// More says that the limit left some out.
	More bool
}

type page interface{ GetNextPageToken() string }

// collect reads up to limit items. size and token point into req.
func collect[Request any, Page page, T any](
	ctx context.Context, limit int, call func(context.Context, Request, ...grpc.CallOption) (Page, error),
	req Request, size *int32, token *string, items func(Page) []T,
) (list List[T], err error) {
	for {
		if *size = MaxPage; limit != All {
			*size = int32(min(limit-len(list.Items), MaxPage))
		}
		answer, err := call(ctx, req)
		if err != nil {
			return list, err
		}
		list.Items, *token = append(list.Items, items(answer)...), answer.GetNextPageToken()
		if limit != All && len(list.Items) >= limit {
			list.Items, list.More = list.Items[:limit], len(list.Items) > limit || *token != ""
			return list, nil
		}
		if *token == "" {
			return list, nil
		}
	}
}

// Apps lists apps by name.
func (c *Client) Apps(ctx context.Context, limit int) (List[*apipb.App], error) {
	req := &apipb.ListAppsRequest{}
	return collect(ctx, limit, c.ListApps, req, &req.PageSize, &req.PageToken, (*apipb.ListAppsResponse).GetApps)
}

// Jobs lists jobs by app and name.
func (c *Client) Jobs(ctx context.Context, req *apipb.ListJobsRequest, limit int) (List[*apipb.Job], error) {
	return collect(ctx, limit, c.ListJobs, req, &req.PageSize, &req.PageToken, (*apipb.ListJobsResponse).GetJobs)
}

// Instances lists the live instances of an app, or of all if it is empty.
func (c *Client) Instances(ctx context.Context, app string, limit int) (List[*apipb.Instance], error) {
	req := &apipb.ListInstancesRequest{App: app}
	return collect(ctx, limit, c.ListInstances, req, &req.PageSize, &req.PageToken, (*apipb.ListInstancesResponse).GetInstances)
}

// Assignments lists a job's shards, with who holds each.
func (c *Client) Assignments(ctx context.Context, job Address) (List[*apipb.Assignment], error) {
	req := &apipb.ListAssignmentsRequest{App: job.App, Job: job.Name}
	return collect(ctx, All, c.ListAssignments, req, &req.PageSize, &req.PageToken, (*apipb.ListAssignmentsResponse).GetAssignments)
}

// Runs lists runs, newest first.
func (c *Client) Runs(ctx context.Context, req *apipb.ListRunsRequest, limit int) (List[*apipb.Run], error) {
	return collect(ctx, limit, c.ListRuns, req, &req.PageSize, &req.PageToken, (*apipb.ListRunsResponse).GetRuns)
}

// RunShards lists the shards of a run, with their attempts.
func (c *Client) RunShards(ctx context.Context, req *apipb.ListRunShardsRequest, limit int) (List[*apipb.RunShard], error) {
	return collect(ctx, limit, c.ListRunShards, req, &req.PageSize, &req.PageToken, (*apipb.ListRunShardsResponse).GetShards)
}

// Audit lists changes, newest first.
func (c *Client) Audit(ctx context.Context, req *apipb.ListAuditRequest, limit int) (List[*apipb.AuditEntry], error) {
	return collect(ctx, limit, c.ListAudit, req, &req.PageSize, &req.PageToken, (*apipb.ListAuditResponse).GetEntries)
}

// Tasks lists a job's delayed tasks in one state.
func (c *Client) Tasks(ctx context.Context, req *apipb.ListTasksRequest, limit int) (List[*apipb.Task], error) {
	return collect(ctx, limit, c.ListTasks, req, &req.PageSize, &req.PageToken, (*apipb.ListTasksResponse).GetTasks)
}
