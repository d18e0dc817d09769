// Package packaging tests shardcron as its users receive it: from an archive,
// by go install, as another module's import, and under the files in deploy/.
//
// The builds share the cache of go build, and so are quick but not static. With
// -release, as in `make dist-check`, the archive is built as for a release.
package packaging
