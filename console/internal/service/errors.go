package service

import (
	"errors"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/shardcron/shardcron/sdk"
)

// clientCodes has the code for each kind of error that the client returns.
var clientCodes = []struct {
	kind error
	code codes.Code
}{
	{sdk.ErrUnavailable, codes.Unavailable},
	{sdk.ErrClosed, codes.Unavailable},
	{sdk.ErrUnknownJob, codes.NotFound},
	{sdk.ErrUnknownRun, codes.NotFound},
	{sdk.ErrUnknownTask, codes.NotFound},
	{sdk.ErrUnknownInstance, codes.NotFound},
	{sdk.ErrInvalid, codes.InvalidArgument},
	{sdk.ErrTooManyRequests, codes.ResourceExhausted},
	{sdk.ErrNoSpace, codes.ResourceExhausted},
	{sdk.ErrConflict, codes.Aborted},
}

func statusOf(err error) *status.Status {
	if s, ok := status.FromError(err); ok {
		return s
	}
	for _, c := range clientCodes {
		if errors.Is(err, c.kind) {
			return status.New(c.code, err.Error())
		}
	}
	// The rest say what state the job, the run or etcd must be in first.
	return status.New(codes.FailedPrecondition, err.Error())
}
