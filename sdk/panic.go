package sdk

import (
	"fmt"
	"path"
	"reflect"
	"runtime"
	"strings"
)

// describePanic returns a recovered value and the calls that led to it, innermost
// first. It must be called from the deferred function. An attempt's error is cut at
// 1 KiB and lists show a line or two, so the SDK's calls of the handler are left out.
func describePanic(value any) string {
	const deepest = 64
	callers := make([]uintptr, deepest)
	// The three are Callers, this function and the deferred one.
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers)])
	own := reflect.TypeFor[Shard]().PkgPath() + "."
	lines, reachedUser := []string{fmt.Sprint("panic: ", value)}, false
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		isOwn := strings.HasPrefix(frame.Function, own)
		if strings.HasPrefix(frame.Function, "runtime.") || isOwn && reachedUser {
			continue
		}
		reachedUser = !isOwn
		lines = append(lines, fmt.Sprintf("%s:%d in %s", path.Base(frame.File), frame.Line, frame.Function))
	}
	return strings.Join(lines, "\n")
}
