package operate

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/shardcron/shardcron/cmd/shardcron/internal/remote"
	"github.com/shardcron/shardcron/internal/field"
	"github.com/shardcron/shardcron/schedule"
)

// dueText is a task's due time as it is typed, in flags or in a line of JSON.
type dueText struct {
	In *string `json:"in"`
	At *string `json:"at"`
}

// due has at most one field set. The console's clock turns a delay into a time.
type due struct {
	at    *timestamppb.Timestamp
	delay *durationpb.Duration
}

// addFlags tells an empty value from none, since an unset variable in a script
// must not make a task due at once.
func (t *dueText) addFlags(cmd *cobra.Command) {
	into := func(value **string) func(string) error {
		return func(text string) error { *value = &text; return nil }
	}
	cmd.Flags().Func("in", "it is due after this `duration`, such as 30m or 36h", into(&t.In))
	cmd.Flags().Func("at", "it is due at this `time`, in the job's zone unless it has an offset", into(&t.At))
}

// read puts prefix before the names in its errors.
func (t dueText) read(prefix string, zone *time.Location) (due, error) {
	switch {
	case t.In != nil && t.At != nil:
		return due{}, remote.Failf(remote.Invalid, "both %sin and %[1]sat are given; leave one out", prefix)
	case t.In != nil:
		delay, err := time.ParseDuration(strings.TrimSpace(*t.In))
		if err != nil || delay < 0 {
			return due{}, remote.Failf(remote.Invalid, "%sin: %.40q is not a delay; write one such as 90s, 30m or 72h", prefix, *t.In)
		}
		return due{delay: durationpb.New(delay)}, nil
	case t.At != nil:
		at, err := schedule.Time(*t.At).In(zone)
		if err != nil || at.IsZero() {
			return due{}, remote.Failf(remote.Invalid, "%sat: %v", prefix, cmp.Or(err, errors.New("it is empty; write a time such as 2030-01-31 08:00")))
		}
		return due{at: timestamppb.New(at)}, nil
	}
	return due{}, nil
}

func (d due) words(zone *time.Location) string {
	switch {
	case d.at != nil:
		return "at " + whenIn(d.at, zone)
	case d.delay.AsDuration() > 0:
		return "in " + field.FormatDuration(d.delay.AsDuration())
	}
	return "now"
}
