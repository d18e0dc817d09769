package sharding

import (
	"hash/crc32"
	"slices"
)

// Balanced is the default strategy. It divides a job's shards in proportion to
// the instances' weights, to within one, and moves as few as that takes. The
// shards that do not divide evenly stay where they were unless another instance
// has a lower load for its weight, so many small jobs spread as well as one
// large job does. No instance gets more than the cap while another has room.
type Balanced struct{}

// Assign implements [Strategy]. With no instances, every shard goes to [Nobody].
func (Balanced) Assign(in Input) []int {
	if len(in.Instances) == 0 {
		return slices.Repeat([]int{Nobody}, in.Shards)
	}
	task := Task{Job: in.Job, Shards: in.Shards, Candidates: indexes(len(in.Instances)), Previous: in.Previous, Cap: in.Cap}
	return balance(in.Instances, loadsOf(in.Instances), []Task{task})[0]
}

// balance returns the owners of each task's shards. load holds what the
// instances own apart from these tasks, and is updated to include them.
//
// Each candidate of a job gets the whole shards of its quota. The only choice is
// whose fraction is rounded up to one more: an "extra". Every shard that is
// certain is counted before the first choice is made, or early jobs would all
// flock to an instance that only looks empty.
func balance(instances []Instance, load []int, tasks []Task) [][]int {
	n := len(instances)
	b := balancer{load: load, weight: make([]int, n), cost: make([]float64, n), saving: make([]float64, n), scratch: make([]int, n)}
	for i, instance := range instances {
		b.weight[i] = max(instance.Weight, 1)
	}
	shares := make([]*share, len(tasks))
	for i, task := range tasks {
		shares[i] = b.claim(task)
	}
	for i := range instances {
		b.addLoad(i, 0)
	}
	for _, s := range shares {
		b.fill(s)
	}
	// Evening out costs nothing where a shard has to move anyway. Only what
	// that leaves uneven is worth taking a shard from its owner.
	for _, mayEvict := range []bool{false, true} {
		for moved := true; moved; {
			moved = b.level(shares, mayEvict)
		}
	}
	owners := make([][]int, len(tasks))
	for i, s := range shares {
		owners[i] = b.owners(s)
	}
	return owners
}

// A share is one job's division among its candidates.
type share struct {
	Task
	quota    quota
	unplaced int    // extras that no candidate has yet
	seats    []seat // by instance
	first    int    // where in Candidates a search starts, so that ties differ from job to job
}

// A seat is one instance's part in a share.
type seat struct {
	open      bool // it may take an extra, and has none
	extra     bool
	incumbent bool // it had more than its whole shards, so an extra there saves a move
}

func (s seat) takes(incumbentsOnly bool) bool { return s.open && (s.incumbent || !incumbentsOnly) }

// A balancer lowers the sum of load²/weight, which is least where loads are in
// proportion to weights. Its slices are by instance.
type balancer struct {
	load, weight []int
	// What one shard more adds to the sum, and what one less takes from it. Each
	// is a single division, so equal fractions compare equal.
	cost, saving []float64
	scratch      []int // meaningless between calls
}

func (b *balancer) addLoad(i, shards int) {
	b.load[i] += shards
	b.cost[i] = float64(2*b.load[i]+1) / float64(b.weight[i])
	b.saving[i] = float64(2*b.load[i]-1) / float64(b.weight[i])
}

// claim counts the shards of task whose place does not depend on the load. It
// leaves the costs out of date.
func (b *balancer) claim(task Task) *share {
	s := &share{
		Task:     task,
		quota:    quotaOf(task, b.weight),
		unplaced: task.Shards,
		seats:    make([]seat, len(b.load)),
		first:    int(crc32.ChecksumIEEE([]byte(task.Job))>>1) % len(task.Candidates),
	}
	held := b.scratch
	clear(held)
	task.countPrevious(held, 1)

	var incumbents []int
	for _, c := range task.Candidates {
		whole, fraction := s.quota.of(b.weight[c])
		b.load[c] += whole
		s.unplaced -= whole
		s.seats[c].open = fraction
		if fraction && held[c] > whole {
			s.seats[c].incumbent = true
			incumbents = append(incumbents, c)
		}
	}
	if len(incumbents) <= s.unplaced {
		for _, c := range incumbents {
			b.give(s, c)
		}
	}
	return s
}

// fill places the extras that claim left open, on incumbents while there are any.
func (b *balancer) fill(s *share) {
	for _, incumbentsOnly := range []bool{true, false} {
		for s.unplaced > 0 {
			to := b.lightest(s, incumbentsOnly)
			if to == Nobody {
				break
			}
			b.give(s, to)
		}
	}
}

// level offers each extra to a lighter instance, and reports whether any moved.
// The heaviest instance always gives first, so that one of middling load does
// not give away shards only to be handed others. Each move lowers the sum, so
// repeated calls come to rest.
func (b *balancer) level(shares []*share, mayEvict bool) (moved bool) {
	extras := make([][]*share, len(b.load))
	for _, s := range shares {
		for _, c := range s.Candidates {
			if s.seats[c].extra {
				extras[c] = append(extras[c], s)
			}
		}
	}
	var lighter []int
	for {
		from := b.heaviest(extras)
		if from == Nobody {
			return moved
		}
		if lighter = b.appendLighter(lighter[:0], from); len(lighter) == 0 {
			return moved
		}
		// Most offers find no taker, and the lighter instances are few to ask.
		for _, s := range extras[from] {
			extras[from] = extras[from][1:]
			incumbentsOnly := s.seats[from].incumbent && !mayEvict
			if slices.ContainsFunc(lighter, func(c int) bool { return s.seats[c].takes(incumbentsOnly) }) {
				to := b.lightest(s, incumbentsOnly)
				b.take(s, from)
				b.give(s, to)
				moved = true
				break
			}
		}
	}
}

// appendLighter appends the instances to which a move of a shard would lower the sum.
func (b *balancer) appendLighter(lighter []int, from int) []int {
	for i, cost := range b.cost {
		if cost < b.saving[from] {
			lighter = append(lighter, i)
		}
	}
	return lighter
}

// heaviest returns the most loaded instance that has an extra to offer, or Nobody.
func (b *balancer) heaviest(extras [][]*share) int {
	best := Nobody
	for i, offers := range extras {
		if len(offers) > 0 && (best == Nobody || b.saving[i] > b.saving[best]) {
			best = i
		}
	}
	return best
}

// lightest returns the least loaded candidate of s that may take an extra, or Nobody.
func (b *balancer) lightest(s *share, incumbentsOnly bool) int {
	best := Nobody
	for _, part := range [][]int{s.Candidates[s.first:], s.Candidates[:s.first]} {
		for _, c := range part {
			if !s.seats[c].takes(incumbentsOnly) {
				continue
			}
			if best == Nobody || b.cost[c] < b.cost[best] ||
				b.cost[c] == b.cost[best] && s.seats[c].incumbent && !s.seats[best].incumbent {
				best = c
			}
		}
	}
	return best
}

func (b *balancer) give(s *share, to int) {
	s.seats[to].open, s.seats[to].extra = false, true
	s.unplaced--
	b.addLoad(to, 1)
}

func (b *balancer) take(s *share, from int) {
	s.seats[from].open, s.seats[from].extra = true, false
	s.unplaced++
	b.addLoad(from, -1)
}

// owners turns the counts into shards. Each stays with its owner while the
// owner has room, and the rest fill the room that is left.
func (b *balancer) owners(s *share) []int {
	room := b.scratch
	clear(room)
	for _, c := range s.Candidates {
		room[c], _ = s.quota.of(b.weight[c])
		if s.seats[c].extra {
			room[c]++
		}
	}
	owners := slices.Repeat([]int{Nobody}, s.Shards)
	for shard, owner := range s.surviving() {
		if owner != Nobody && room[owner] > 0 {
			owners[shard] = owner
			room[owner]--
		}
	}
	open := s.Candidates
	for shard, owner := range owners {
		if owner != Nobody {
			continue
		}
		for room[open[0]] == 0 {
			open = open[1:]
		}
		owners[shard] = open[0]
		room[open[0]]--
	}
	return owners
}

// indexes returns 0 to n-1.
func indexes(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

func loadsOf(instances []Instance) []int {
	load := make([]int, len(instances))
	for i, instance := range instances {
		load[i] = instance.Load
	}
	return load
}
