// Package gauge has what the benchmarks share, so that their figures compare:
// what a process has used, and percentiles.
package gauge
