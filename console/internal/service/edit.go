package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/shardcron/shardcron/internal/mirror"
	"github.com/shardcron/shardcron/proto/apipb"
	"github.com/shardcron/shardcron/sdk"
)

// EditJob sets and resets overrides, all of them or none.
func (s *Service) EditJob(ctx context.Context, req *apipb.EditJobRequest) (*apipb.Job, error) {
	entry := &apipb.AuditEntry{Action: "edit", App: req.GetApp(), Job: req.GetJob(), Detail: askedEdit(req)}
	return s.changeJob(ctx, entry, func(ctx context.Context, address string) error {
		if len(req.GetSet())+len(req.GetReset_()) == 0 && !req.GetResetAll() {
			return status.Error(codes.InvalidArgument, "the edit changes nothing; set or reset a key")
		}
		for {
			// With no version, another's edit is in the way only if it is of the same keys.
			if err := s.edit(ctx, address, req, entry); !errors.Is(err, sdk.ErrConflict) || req.GetVersion() != "" {
				return err
			}
		}
	})
}

// edit applies to just the overrides that it has read, so the old values that it
// puts in the audit entry are the ones that it replaced.
func (s *Service) edit(ctx context.Context, address string, req *apipb.EditJobRequest, entry *apipb.AuditEntry) error {
	if _, err := s.catchUp(ctx, req.GetApp()); err != nil {
		return err
	}
	_, j, _, err := s.readJob(req.GetApp(), req.GetJob())
	if err != nil {
		return err
	}
	current := j.Control.GetOverrides()
	change := changeOf(current, req.GetSet(), req.GetReset_())
	if change.IfVersion = mirror.Version(current); req.GetResetAll() {
		change.Reset = slices.Sorted(maps.Keys(current))
	}
	entry.Detail = describeChange(j, change)
	switch version := req.GetVersion(); {
	case version != "" && version != change.IfVersion:
		return status.Errorf(codes.Aborted, "someone else has edited job %s since you read it; look at it again, and redo the edit", address)
	case version == "" && !req.GetResetAll():
		if key := replaced(current, req); key != "" {
			return status.Errorf(codes.Aborted, "job %s already has the override %s=%.100q; to replace it, send the job's version with the edit, or reset it first",
				address, key, current[key])
		}
	}
	if len(change.Set)+len(change.Reset) > 0 {
		_, err = s.client.Override(ctx, address, change)
	}
	return err
}

// changeOf has a key that is set or reset take the overrides of its parts along.
// Left in place, they would lie on top of the new value.
func changeOf(current, set map[string]string, reset []string) sdk.Override {
	change := sdk.Override{Set: set}
	for _, key := range reset {
		found := overridesOf(key, current)
		if len(found) == 0 {
			found = []string{key} // for the client to refuse
		}
		change.Reset = append(change.Reset, found...)
	}
	for key := range set {
		change.Reset = append(change.Reset, overridesOf(key, current)...)
	}
	slices.Sort(change.Reset)
	change.Reset = slices.Compact(change.Reset)
	return change
}

func applied(current map[string]string, change sdk.Override) map[string]string {
	next := map[string]string{}
	maps.Copy(next, current)
	for _, key := range change.Reset {
		delete(next, key)
	}
	maps.Copy(next, change.Set)
	return next
}

// replaced returns an override that the edit would change without having been
// asked to reset it, or "".
func replaced(current map[string]string, req *apipb.EditJobRequest) string {
	kept := applied(current, changeOf(current, nil, req.GetReset_()))
	for _, old := range slices.Sorted(maps.Keys(kept)) {
		if value, ok := req.GetSet()[old]; ok && value == kept[old] {
			continue
		}
		for key := range req.GetSet() {
			if key == old || isPart(key, old) || isPart(old, key) {
				return old
			}
		}
	}
	return ""
}

// askedEdit stands in the audit trail until the old values are known.
func askedEdit(req *apipb.EditJobRequest) string {
	var parts []string
	if req.GetResetAll() {
		parts = append(parts, "reset all")
	}
	for _, key := range req.GetReset_() {
		parts = append(parts, "reset "+show(key))
	}
	for _, key := range slices.Sorted(maps.Keys(req.GetSet())) {
		parts = append(parts, show(key)+" -> "+show(req.GetSet()[key]))
	}
	return strings.Join(parts, "; ")
}

func describeChange(j *mirror.Job, change sdk.Override) string {
	current := j.Control.GetOverrides()
	before, after := valuesUnder(j, current), valuesUnder(j, applied(current, change))
	keys := slices.AppendSeq(slices.Clone(change.Reset), maps.Keys(change.Set))
	for key := range before {
		if _, stays := after[key]; !stays && !strings.Contains(key, ".") {
			keys = append(keys, key) // displaced, as a cron is by every
		}
	}
	slices.Sort(keys)
	var parts []string
	for _, key := range slices.Compact(keys) {
		value, isSet := change.Set[key]
		part := fmt.Sprintf("%s: %s -> %s", show(key), show(before[key]), show(cmp.Or(value, after[key])))
		if !isSet && slices.Contains(change.Reset, key) {
			part += " (reset)"
		}
		parts = append(parts, part)
	}
	return cmp.Or(strings.Join(parts, "; "), "there was no override to reset")
}
