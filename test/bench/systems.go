//go:build unix

package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

// A system is a scheduler that the benchmark can run.
type system struct {
	name, title string
	// start returns once every job is registered.
	start  func(context.Context, *rig) error
	warmup time.Duration
}

const goWarmup = 2 * time.Second

var systems = []system{
	{"shardcron", "shardcron", startShardcron, goWarmup},
	{"robfig", "robfig/cron, one process", startFloor, goWarmup},
}

func systemNames() string {
	names := make([]string, len(systems))
	for i, s := range systems {
		names[i] = s.name
	}
	return strings.Join(names, ", ")
}

func findSystem(name string) (system, error) {
	i := slices.IndexFunc(systems, func(s system) bool { return s.name == name })
	if i < 0 {
		return system{}, fmt.Errorf("there is no system %q; use one of %s", name, systemNames())
	}
	return systems[i], nil
}
