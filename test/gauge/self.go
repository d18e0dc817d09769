//go:build unix

package gauge

import (
	"runtime"
	"syscall"
	"time"
)

// Self returns the CPU time that this process has used, and the most memory that it has held.
func Self() (cpu time.Duration, peakBytes int64) {
	var r syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &r) // it fails only for a wrong argument
	peakBytes = int64(r.Maxrss)                    //nolint:unconvert // it is an int32 on 32-bit systems
	if runtime.GOOS != "darwin" {
		peakBytes <<= 10
	}
	return time.Duration(r.Utime.Nano() + r.Stime.Nano()), peakBytes
}
