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
	// The line in the chart. Its color is readable on both light and dark.
	color, dashes string
}

const (
	goWarmup = 2 * time.Second
	// javaWarmup comes on top of jitTime.
	javaWarmup = 8 * time.Second
)

var systems = []system{
	{"shardcron", "shardcron", startShardcron, goWarmup, "#2f81f7", "none"},
	{"elasticjob", "ElasticJob, guarantees on", startElasticJob("on"), javaWarmup, "#e5534b", "8 3"},
	{"elasticjob-off", "ElasticJob, guarantees off", startElasticJob("off"), javaWarmup, "#c68400", "4 3"},
	{"quartz", "Quartz, clustered", startQuartz, javaWarmup, "#a371f7", "10 3 2 3"},
	{"robfig", "robfig/cron, one process", startFloor, goWarmup, "#848d97", "2 3"},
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
