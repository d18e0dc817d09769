package sharding_test

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/shardcron/shardcron/sharding"
)

func upTo(n int) []int {
	indexes := make([]int, n)
	for i := range indexes {
		indexes[i] = i
	}
	return indexes
}

func jobs(n, shards int, strategy string) []sharding.Task {
	tasks := make([]sharding.Task, n)
	for i := range tasks {
		tasks[i] = sharding.Task{Job: fmt.Sprint("job-", i), Shards: shards, Strategy: strategy}
	}
	return tasks
}

// on returns tasks with the first n instances as their candidates.
func on(n int, tasks []sharding.Task) []sharding.Task {
	tasks, candidates := slices.Clone(tasks), upTo(n)
	for i := range tasks {
		tasks[i].Candidates = candidates
	}
	return tasks
}

// following returns tasks with placements as their previous owners.
func following(tasks []sharding.Task, placements []sharding.Placement) []sharding.Task {
	tasks = slices.Clone(tasks)
	for i := range tasks {
		tasks[i].Previous = placements[i].Owners
	}
	return tasks
}

func totals(instances int, placements []sharding.Placement) []int {
	var owners []int
	for _, p := range placements {
		owners = append(owners, p.Owners...)
	}
	return tally(instances, owners)
}

func plan(instances []sharding.Instance, tasks []sharding.Task) []sharding.Placement {
	return sharding.NewPlanner(nil).Plan(instances, tasks)
}

func drawTasks(t *rapid.T, instances int) []sharding.Task {
	tasks := jobs(rapid.IntRange(1, 25).Draw(t, "jobs"), 0, "balanced")
	for i := range tasks {
		tasks[i].Shards = rapid.IntRange(1, 20).Draw(t, "shards")
		tasks[i].Cap = rapid.IntRange(0, 8).Draw(t, "cap")
		tasks[i].Previous = drawPrevious(t, instances)
		tasks[i].Candidates = rapid.SliceOfNDistinct(rapid.IntRange(0, instances-1), 1, instances, rapid.ID).Draw(t, "candidates")
	}
	return tasks
}

func TestEachJobIsInProportionOverItsCandidatesAndFavoursTheLightest(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		instances := drawWeights(t, drawFleet(t, 20))
		tasks := drawTasks(t, len(instances))

		placements := plan(instances, tasks)

		load := totals(len(instances), placements)
		for i, task := range tasks {
			counts, placed := tally(len(instances), placements[i].Owners), 0
			least, most := bounds(instances, task)
			for _, a := range task.Candidates {
				if placed += counts[a]; counts[a] < least[a] || counts[a] > most[a] {
					t.Fatalf("%s: got %v, want from %v to %v", task.Job, counts, least, most)
				}
				for _, b := range task.Candidates {
					moved := slices.Clone(load)
					moved[a]--
					moved[b]++
					if counts[a] > least[a] && counts[b] < most[b] && squaredLoad(instances, moved) < squaredLoad(instances, load) {
						t.Fatalf("%s: instance %d should give a shard to %d: %v", task.Job, a, b, counts)
					}
				}
			}
			if placed != task.Shards || len(placements[i].Owners) != task.Shards || placements[i].Fallback != "" {
				t.Fatalf("%s: got %+v", task.Job, placements[i])
			}
		}
	})
}

func TestJobsThatRunAnywhereEndEvenToWithinOneShard(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		instances := drawFleet(t, 0)
		n := len(instances)
		if load := totals(n, plan(instances, on(n, drawTasks(t, n)))); gap(load) > 1 {
			t.Fatalf("loads are %v", load)
		}
	})
}

func TestSmallJobsTogetherFollowTheWeights(t *testing.T) {
	for shards := 1; shards <= 7; shards++ {
		got := totals(3, plan(weighted(1, 2, 5), on(3, jobs(80, shards, ""))))
		if want := []int{10 * shards, 20 * shards, 50 * shards}; !slices.Equal(got, want) {
			t.Errorf("80 jobs of %d shards: got %v, want %v", shards, got, want)
		}
	}
}

func TestAPlanIsRepeatableAndAtRest(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		instances := drawWeights(t, drawFleet(t, 20))
		tasks := drawTasks(t, len(instances))
		for i := range tasks {
			tasks[i].Strategy = rapid.SampledFrom(append([]string{"", ""}, sharding.Builtins()...)).Draw(t, "strategy")
		}
		planner := sharding.NewPlanner(nil)

		first := planner.Plan(instances, tasks)

		if again := planner.Plan(instances, tasks); !reflect.DeepEqual(again, first) {
			t.Fatalf("the same input gave %v, then %v", first, again)
		}
		if next := planner.Plan(instances, following(tasks, first)); !reflect.DeepEqual(next, first) {
			t.Fatalf("planning %v again gave %v", first, next)
		}
	})
}

func TestScalingMovesNoMoreThanItMust(t *testing.T) {
	for _, c := range []struct{ jobs, shards, from, to int }{
		{1000, 10, 3, 4}, {1000, 10, 4, 3}, {1000, 10, 3, 30}, {1000, 10, 30, 3},
		{100, 1, 1, 3}, {100, 1, 3, 4}, {100, 1, 7, 6}, {300, 7, 10, 11}, {50, 100, 9, 12},
	} {
		t.Run(fmt.Sprintf("%dx%d from %d to %d", c.jobs, c.shards, c.from, c.to), func(t *testing.T) {
			instances, tasks := fleet(max(c.from, c.to)), jobs(c.jobs, c.shards, "")
			before := plan(instances, on(c.from, tasks))
			after := plan(instances, on(c.to, following(tasks, before)))

			had, has := totals(len(instances), before), totals(len(instances), after)
			if gap(had[:c.from]) > 1 || gap(has[:c.to]) > 1 {
				t.Errorf("loads went from %v to %v", had, has)
			}
			moved, needed := 0, 0
			for i := range tasks {
				moved += moves(before[i].Owners, after[i].Owners)
			}
			for i := range instances {
				needed += max(0, had[i]-has[i])
			}
			if moved > needed {
				t.Errorf("%d shards moved where %d had to", moved, needed)
			}
		})
	}
}

func TestAnInstanceOfMiddlingLoadKeepsItsShards(t *testing.T) {
	tasks := on(3, jobs(140, 1, ""))
	for i := range tasks {
		tasks[i].Previous = []int{min(i/40, 1)} // 40 on the first, 100 on the second
	}
	for i, p := range plan(fleet(3), tasks)[:40] {
		if p.Owners[0] != 0 {
			t.Fatalf("job %d left an instance that needs more", i)
		}
	}
}

func BenchmarkPlanAfterAJoin(b *testing.B) {
	for _, c := range []struct{ jobs, shards, from, to int }{
		{10_000, 10, 2, 3}, {10_000, 1, 299, 300}, {10_000, 10, 299, 300}, {10_000, 10, 3, 300},
		{10_000, 100, 299, 300}, {10_000, 100, 150, 300}, {10_000, 100, 3, 300}, {1, 100_000, 299, 300},
	} {
		b.Run(fmt.Sprintf("%dx%d/%d-to-%d", c.jobs, c.shards, c.from, c.to), func(b *testing.B) {
			instances, tasks := fleet(c.to), jobs(c.jobs, c.shards, "")
			tasks = on(c.to, following(tasks, plan(instances, on(c.from, tasks))))
			for b.Loop() {
				plan(instances, tasks)
			}
		})
	}
}
