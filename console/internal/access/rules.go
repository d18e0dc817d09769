package access

import (
	"google.golang.org/grpc/codes"
	health "google.golang.org/grpc/health/grpc_health_v1"
	reflection "google.golang.org/grpc/reflection/grpc_reflection_v1"
	oldreflection "google.golang.org/grpc/reflection/grpc_reflection_v1alpha"
	"google.golang.org/grpc/status"

	"github.com/shardcron/shardcron/proto/apipb"
	"github.com/shardcron/shardcron/proto/logpb"
)

// rules gives the role that each RPC needs. One that is not here is denied to all.
var rules = map[string]Role{
	health.Health_Check_FullMethodName: Anyone,
	health.Health_List_FullMethodName:  Anyone,
	health.Health_Watch_FullMethodName: Anyone,

	logpb.Logs_Send_FullMethodName: Executor,

	reflection.ServerReflection_ServerReflectionInfo_FullMethodName:    Viewer,
	oldreflection.ServerReflection_ServerReflectionInfo_FullMethodName: Viewer,

	apipb.Console_GetStatus_FullMethodName:        Viewer,
	apipb.Console_GetApp_FullMethodName:           Viewer,
	apipb.Console_ListApps_FullMethodName:         Viewer,
	apipb.Console_WatchApps_FullMethodName:        Viewer,
	apipb.Console_GetJob_FullMethodName:           Viewer,
	apipb.Console_ListJobs_FullMethodName:         Viewer,
	apipb.Console_WatchJobs_FullMethodName:        Viewer,
	apipb.Console_ListInstances_FullMethodName:    Viewer,
	apipb.Console_WatchInstances_FullMethodName:   Viewer,
	apipb.Console_ListAssignments_FullMethodName:  Viewer,
	apipb.Console_WatchAssignments_FullMethodName: Viewer,
	apipb.Console_PreviewJob_FullMethodName:       Viewer,
	apipb.Console_GetRun_FullMethodName:           Viewer,
	apipb.Console_WatchRun_FullMethodName:         Viewer,
	apipb.Console_ListRuns_FullMethodName:         Viewer,
	apipb.Console_WatchRuns_FullMethodName:        Viewer,
	apipb.Console_ListRunShards_FullMethodName:    Viewer,
	apipb.Console_ListLogs_FullMethodName:         Viewer,
	apipb.Console_FollowLogs_FullMethodName:       Viewer,
	apipb.Console_ListAudit_FullMethodName:        Viewer,
	apipb.Console_ListAlerts_FullMethodName:       Viewer,
	apipb.Console_GetJobSteps_FullMethodName:      Viewer,
	apipb.Console_GetRunSteps_FullMethodName:      Viewer,
	apipb.Console_WatchRunSteps_FullMethodName:    Viewer,
	apipb.Console_GetTask_FullMethodName:          Viewer,
	apipb.Console_ListTasks_FullMethodName:        Viewer,
	apipb.Console_CountTasks_FullMethodName:       Viewer,

	apipb.Console_TriggerJob_FullMethodName:         Operator,
	apipb.Console_BackfillJob_FullMethodName:        Operator,
	apipb.Console_PauseJob_FullMethodName:           Operator,
	apipb.Console_ResumeJob_FullMethodName:          Operator,
	apipb.Console_KillJob_FullMethodName:            Operator,
	apipb.Console_EditJob_FullMethodName:            Operator,
	apipb.Console_SetShardDisabled_FullMethodName:   Operator,
	apipb.Console_DeleteJob_FullMethodName:          Operator,
	apipb.Console_KillRun_FullMethodName:            Operator,
	apipb.Console_RetryRun_FullMethodName:           Operator,
	apipb.Console_SetInstanceDrained_FullMethodName: Operator,
	apipb.Console_EnqueueTasks_FullMethodName:       Operator,
	apipb.Console_CancelTask_FullMethodName:         Operator,
	apipb.Console_RescheduleTask_FullMethodName:     Operator,
	apipb.Console_RetryTask_FullMethodName:          Operator,
}

// permit returns nil if the caller may call an RPC, and otherwise a status that says why not.
func (c caller) permit(method string) error {
	need, listed := rules[method]
	if !listed {
		return status.Error(codes.PermissionDenied, "no token may make this call")
	}
	return c.require(need)
}

func (c caller) require(need Role) error {
	switch {
	case c.token.Role.covers(need):
		return nil
	case c.token.Role == Anyone:
		return status.Error(codes.Unauthenticated,
			`the token is missing or unknown; send one of this console's as "Authorization: Bearer TOKEN"`)
	default:
		return status.Errorf(codes.PermissionDenied,
			"this needs a token with the role %s, and yours has the role %s", need, c.token.Role)
	}
}
