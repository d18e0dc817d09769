package service

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/shardcron/shardcron/console/internal/access"
	"github.com/shardcron/shardcron/proto/apipb"
)

const (
	// actionTimeout is above the client's own, whose error says more.
	actionTimeout = 15 * time.Second
	auditTimeout  = 5 * time.Second

	// The limits of an entry, in characters.
	maxAuditName  = 200
	maxAuditValue = 2000
	maxAuditText  = 16_000

	// unsettled stays in an entry if the console dies in mid-action.
	unsettled = "the outcome is not known: the action is under way, or the console stopped before it could say"
)

// perform is the one way by which the service changes anything. It writes the
// audit entry first and completes it afterwards, so that no crash leaves a change
// unaudited. do may improve the entry's detail.
func (s *Service) perform(ctx context.Context, entry *apipb.AuditEntry, do func(context.Context) error) error {
	// A caller that hangs up does not leave the outcome in doubt.
	ctx = context.WithoutCancel(ctx)
	entry.Time, entry.Error = timestamppb.Now(), unsettled
	entry.Actor, _, entry.Address = access.Caller(ctx)
	var id int64
	err := within(ctx, auditTimeout, func(ctx context.Context) (err error) {
		id, err = s.history.BeginAudit(ctx, clipped(entry))
		return err
	})
	if err != nil {
		s.etcd.Logger.Error("an action was refused because it cannot be audited", "action", entry.Action, "actor", entry.Actor, "cause", err)
		return status.Errorf(codes.Unavailable, "nothing was changed, because the audit trail cannot be written (%s); mend the history database, and try again",
			status.Convert(err).Message())
	}

	outcome := statusOf(within(ctx, actionTimeout, do))
	entry.Error = outcome.Message()
	if err := within(ctx, auditTimeout, func(ctx context.Context) error { return s.history.EndAudit(ctx, id, clipped(entry)) }); err != nil {
		s.etcd.Logger.Error("the outcome of an action is missing from the audit trail", "entry", clipped(entry), "cause", err)
	}
	return outcome.Err()
}

// refuse audits an action that cannot even be tried, and returns why.
func (s *Service) refuse(ctx context.Context, entry *apipb.AuditEntry, why error) error {
	return s.perform(ctx, entry, func(context.Context) error { return why })
}

// AuditDenial records a change that the gate has kept from the service.
func (s *Service) AuditDenial(ctx context.Context, d access.Denial) {
	entry := &apipb.AuditEntry{Action: "denied", App: d.App, Job: d.Job, Detail: clip(d.Call, maxAuditValue)}
	if at, err := parseRunID(d.RunID); err == nil {
		entry.App, entry.Job = at.app, at.job
		entry.Detail += "; run " + show(at.id)
	}
	_ = s.refuse(ctx, entry, d.Why) // the gate gives the answer
}

func within(ctx context.Context, limit time.Duration, f func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return f(ctx)
}

// clipped bounds an entry. A refused call's names are unchecked, and no database
// need store NUL.
func clipped(e *apipb.AuditEntry) *apipb.AuditEntry {
	return &apipb.AuditEntry{
		Time: e.Time, Actor: e.Actor, Address: e.Address, Action: e.Action,
		App: clip(e.App, maxAuditName), Job: clip(e.Job, maxAuditName),
		Detail: clip(e.Detail, maxAuditText), Error: clip(e.Error, maxAuditText),
	}
}

func clip(text string, limit int) string {
	if short := fmt.Sprintf("%.*s", limit, text); len(short) < len(text) {
		text = short + "…"
	}
	return strings.ReplaceAll(text, "\x00", "\uFFFD")
}

// show quotes a value, unless it is one plain word that cannot pass for more of the entry.
func show(value string) string {
	value = clip(value, maxAuditValue)
	if quoted := strconv.Quote(value); value == "" || strings.ContainsAny(value, " ;") || quoted != `"`+value+`"` {
		return quoted
	}
	return value
}

// details is the parts of an audit entry's detail.
type details []string

func (d *details) addf(format string, args ...any) { *d = append(*d, fmt.Sprintf(format, args...)) }

func (d *details) param(param *string) {
	if param != nil {
		d.addf("param %s", show(*param))
	}
}

func (d *details) reason(reason string) {
	if reason != "" {
		d.addf("reason %s", show(reason))
	}
}

func (d details) String() string { return strings.Join(d, "; ") }

// ListAudit returns a page of the audit trail.
func (s *Service) ListAudit(ctx context.Context, req *apipb.ListAuditRequest) (*apipb.ListAuditResponse, error) {
	return s.history.ListAudit(ctx, req)
}
