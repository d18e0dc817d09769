# Where each RPC lies in the JSON API. Whatever changes something is not a GET.
type: google.api.Service
config_version: 3

http:
  rules:
    - selector: shardcron.v1.Console.GetStatus
      get: /api/v1/status
    - selector: shardcron.v1.Console.ListApps
      get: /api/v1/apps
    - selector: shardcron.v1.Console.GetApp
      get: /api/v1/apps/{app}
    - selector: shardcron.v1.Console.ListJobs
      get: /api/v1/jobs
    - selector: shardcron.v1.Console.GetJob
      get: /api/v1/jobs/{app}/{job}
    - selector: shardcron.v1.Console.ListAssignments
      get: /api/v1/jobs/{app}/{job}/shards
    - selector: shardcron.v1.Console.PreviewJob
      get: /api/v1/jobs/{app}/{job}/preview
    - selector: shardcron.v1.Console.ListInstances
      get: /api/v1/instances
    - selector: shardcron.v1.Console.ListRuns
      get: /api/v1/runs
    - selector: shardcron.v1.Console.GetRun
      get: /api/v1/runs/{run_id}
    - selector: shardcron.v1.Console.ListRunShards
      get: /api/v1/runs/{run_id}/shards
    - selector: shardcron.v1.Console.ListLogs
      get: /api/v1/runs/{run_id}/logs
    - selector: shardcron.v1.Console.ListAudit
      get: /api/v1/audit
    - selector: shardcron.v1.Console.ListAlerts
      get: /api/v1/alerts
    - selector: shardcron.v1.Console.GetJobSteps
      get: /api/v1/jobs/{app}/{job}/steps
    - selector: shardcron.v1.Console.GetRunSteps
      get: /api/v1/runs/{run_id}/steps
    - selector: shardcron.v1.Console.ListTasks
      get: /api/v1/jobs/{app}/{job}/tasks
    - selector: shardcron.v1.Console.CountTasks
      get: /api/v1/jobs/{app}/{job}/tasks/count
    # A key may hold any text, so it is never part of a path.
    - selector: shardcron.v1.Console.GetTask
      get: /api/v1/jobs/{app}/{job}/task

    - selector: shardcron.v1.Console.WatchApps
      get: /api/v1/watch/apps
    - selector: shardcron.v1.Console.WatchJobs
      get: /api/v1/watch/jobs
    - selector: shardcron.v1.Console.WatchAssignments
      get: /api/v1/watch/jobs/{app}/{job}/shards
    - selector: shardcron.v1.Console.WatchInstances
      get: /api/v1/watch/instances
    - selector: shardcron.v1.Console.WatchRuns
      get: /api/v1/watch/runs
    - selector: shardcron.v1.Console.WatchRun
      get: /api/v1/watch/runs/{run_id}
    - selector: shardcron.v1.Console.FollowLogs
      get: /api/v1/watch/runs/{run_id}/logs
    - selector: shardcron.v1.Console.WatchRunSteps
      get: /api/v1/watch/runs/{run_id}/steps

    - selector: shardcron.v1.Console.TriggerJob
      post: /api/v1/jobs/{app}/{job}/trigger
      body: "*"
    - selector: shardcron.v1.Console.BackfillJob
      post: /api/v1/jobs/{app}/{job}/backfill
      body: "*"
    - selector: shardcron.v1.Console.PauseJob
      post: /api/v1/jobs/{app}/{job}/pause
    - selector: shardcron.v1.Console.ResumeJob
      post: /api/v1/jobs/{app}/{job}/resume
    - selector: shardcron.v1.Console.KillJob
      post: /api/v1/jobs/{app}/{job}/kill
      body: "*"
    - selector: shardcron.v1.Console.EditJob
      patch: /api/v1/jobs/{app}/{job}
      body: "*"
    - selector: shardcron.v1.Console.SetShardDisabled
      patch: /api/v1/jobs/{app}/{job}/shards/{shard}
      body: "*"
    - selector: shardcron.v1.Console.DeleteJob
      delete: /api/v1/jobs/{app}/{job}
    - selector: shardcron.v1.Console.KillRun
      post: /api/v1/runs/{run_id}/kill
      body: "*"
    - selector: shardcron.v1.Console.RetryRun
      post: /api/v1/runs/{run_id}/retry
      body: "*"
    - selector: shardcron.v1.Console.SetInstanceDrained
      post: /api/v1/apps/{app}/drain
      body: "*"
    - selector: shardcron.v1.Console.EnqueueTasks
      post: /api/v1/jobs/{app}/{job}/tasks
      body: "*"
    - selector: shardcron.v1.Console.CancelTask
      post: /api/v1/jobs/{app}/{job}/task/cancel
      body: "*"
    - selector: shardcron.v1.Console.RescheduleTask
      post: /api/v1/jobs/{app}/{job}/task/reschedule
      body: "*"
    - selector: shardcron.v1.Console.RetryTask
      post: /api/v1/jobs/{app}/{job}/task/retry
      body: "*"
