package release

import (
	"cmp"
	"runtime/debug"
)

const (
	module      = "github.com/shardcron/shardcron"
	unversioned = "(devel)"
)

// stamp is set by the linker, with -X, for a build that git cannot name.
var stamp string

// Version returns the version of shardcron's module, not that of the program
// that imports it.
func Version() string {
	if stamp != "" {
		return stamp
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		return versionIn(info)
	}
	return unversioned
}

func versionIn(info *debug.BuildInfo) string {
	for _, m := range append([]*debug.Module{&info.Main}, info.Deps...) {
		if m.Path == module {
			return cmp.Or(cmp.Or(m.Replace, m).Version, unversioned)
		}
	}
	return unversioned
}
