package job

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/shardcron/shardcron/internal/field"
	"github.com/shardcron/shardcron/schedule"
)

const (
	// MaxShards is the largest shard total.
	MaxShards = 100_000
	// MaxParam is the size limit of a job's or a run's parameter, in bytes.
	MaxParam = 16 << 10

	maxName        = 128
	maxDescription = 4 << 10
	maxShardParam  = 4 << 10
	maxEncoded     = 256 << 10
	maxBacklog     = 1000
	maxFailovers   = 1000
)

// FieldError is one fault in one setting: its Path, Cause and Remedy. Use
// errors.As to find it in the errors of this package.
type FieldError = field.Error

// CheckName checks the name of a job, an app or a namespace: 1 to 128 bytes of
// letters, digits, '_', '-' and '.', in any script.
func CheckName(name string) error {
	const remedy = "use letters, digits, '_', '-' and '.'"
	switch {
	case name == "":
		return &FieldError{Cause: "the name is missing", Remedy: remedy}
	case len(name) > maxName:
		return &FieldError{Cause: fmt.Sprintf("the name has %d bytes", len(name)), Remedy: fmt.Sprintf("shorten it to %d", maxName)}
	case name == "." || name == "..": // Names are segments of URLs.
		return &FieldError{Cause: fmt.Sprintf("%q cannot be a name", name), Remedy: "add a letter or a digit"}
	}
	for i, r := range name {
		// Many scripts, such as Devanagari and Thai, write their vowels as marks on a letter.
		letter := unicode.IsLetter(r) || i > 0 && unicode.IsMark(r)
		if !letter && !unicode.IsDigit(r) && !strings.ContainsRune("_-.", r) {
			return &FieldError{Cause: fmt.Sprintf("the name %q contains %q", name, r), Remedy: remedy}
		}
	}
	return nil
}

// Validate checks the spec, taking zero fields as their defaults. The error
// holds a [FieldError] for each fault.
func (s Spec) Validate() error {
	if _, err := s.WithDefaults().compile(); err != nil {
		return err
	}
	return s.checkSize()
}

func (s Spec) checkSize() error {
	if size := len(s.Encode()); size > maxEncoded {
		key, remedy := "shard_params", "keep large data elsewhere and pass keys to it"
		if len(marshal(s.CalendarDefinitions)) > size/2 {
			key, remedy = "calendars", "remove past dates, and write runs of days as ranges"
		} else if s.IsWorkflow() {
			key, remedy = "steps", "shorten their names and parameters, or let one step stand between two groups that would all be joined"
		}
		return field.Errorf(key, remedy,
			"the job takes %d bytes when stored, over the limit of %d KiB", size, maxEncoded>>10)
	}
	return nil
}

// compile checks each field of a spec whose defaults are filled in, and returns its schedule.
func (s Spec) compile() (*schedule.Schedule, error) {
	// What is wrong within a setting that has to go is beside the point.
	if err := s.checkShape(); err != nil {
		return nil, err
	}
	var faults field.Errors
	faults.Add(CheckName(s.Name), "name")
	faults.Add(checkText(s.Description, maxDescription), "description")
	compiled, err := s.compileSchedule()
	faults.Add(err)
	faults.Add(checkCount(s.Shards, MaxShards), "shards")
	faults.Add(s.checkShardParams(), "shard_params")
	faults.Add(checkText(s.Param, MaxParam), "param")
	faults.Add(CheckName(s.Strategy), "strategy")
	faults.Add(checkChoice(s.Overlap, OverlapCoalesce, OverlapSkip, OverlapQueue, OverlapReplace, OverlapAllow), "overlap")
	faults.Add(checkCount(s.QueueLimit, maxBacklog), "queue_limit")
	faults.Add(checkChoice(s.Misfire, MisfireOnce, MisfireAll, MisfireSkip), "misfire")
	faults.Add(field.CheckDuration(s.MisfireThreshold), "misfire_threshold")
	faults.Add(checkCount(s.MisfireLimit, maxBacklog), "misfire_limit")
	faults.Add(checkCount(s.MaxFailovers, maxFailovers), "max_failovers")
	faults.Add(s.checkExecution())
	faults.Add(s.checkSteps(), "steps")
	if len(faults) > 0 {
		return nil, faults
	}
	return compiled, nil
}

func (s Spec) checkShardParams() error {
	if len(s.ShardParams) == 0 {
		return nil
	}
	var faults field.Errors
	for _, shard := range slices.Sorted(maps.Keys(s.ShardParams)) {
		key := strconv.Itoa(shard)
		if shard < 0 || s.Shards > 0 && shard >= s.Shards {
			faults.Addf(key, "remove it, or raise shards", "there is no shard %d, as shards are numbered 0 to %d", shard, s.Shards-1)
		}
		faults.Add(checkText(s.ShardParams[shard], maxShardParam), key)
	}
	return faults.Err()
}

// checkText admits what protobuf strings and environment variables can both carry.
func checkText(text string, limit int) error {
	switch {
	case len(text) > limit:
		return &FieldError{Cause: fmt.Sprintf("the text has %d bytes", len(text)), Remedy: fmt.Sprintf("shorten it to %d KiB", limit>>10)}
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return &FieldError{Cause: "the text is not UTF-8, or contains NUL", Remedy: "encode binary data, for example as base64"}
	}
	return nil
}

func checkCount(n, limit int) error {
	if n < 1 || n > limit {
		return &FieldError{Cause: fmt.Sprintf("%d is out of range", n), Remedy: fmt.Sprintf("use 1 to %d", limit)}
	}
	return nil
}

func checkChoice[T ~string](value T, choices ...T) error {
	if slices.Contains(choices, value) {
		return nil
	}
	names := make([]string, len(choices))
	for i, c := range choices {
		names[i] = string(c)
	}
	return &FieldError{Cause: fmt.Sprintf("%.40q is not a known value", value), Remedy: "use one of " + strings.Join(names, ", ")}
}
