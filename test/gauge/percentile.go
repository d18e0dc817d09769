package gauge

import (
	"slices"
	"time"
)

// Percentile returns the least of the samples that p percent of them do not
// exceed. There must be at least one. It sorts them.
func Percentile(samples []time.Duration, p int) time.Duration {
	slices.Sort(samples)
	return samples[(len(samples)*p+99)/100-1]
}
