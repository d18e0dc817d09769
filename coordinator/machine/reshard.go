package machine

import (
	"cmp"
	"log/slog"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/shardcron/shardcron/job"
	"github.com/shardcron/shardcron/proto/storepb"
	"github.com/shardcron/shardcron/sharding"
)

// reshardDelay lets instances that start together be planned for together. A
// fire does not wait for it.
const reshardDelay = second / 5

// Planner places the shards of many jobs; see [sharding.Planner].
type Planner interface {
	// Plan returns a placement for each task, in their order.
	Plan(instances []sharding.Instance, tasks []sharding.Task) []sharding.Placement
}

func (m *Machine) markStale(j *jobState) {
	j.stale = true
	m.reshardAt = min(m.reshardAt, m.now+reshardDelay)
}

// awaitsReshard reports whether a job must be resharded first, and if so has
// that done now.
func (m *Machine) awaitsReshard(j *jobState) bool {
	if j.stale {
		m.reshardAt = m.now
	}
	return j.stale
}

// checkCut finds out whether the job is to be cut up anew. Shard parameters
// count: like the total, they say which rows a shard stands for.
func (j *jobState) checkCut() {
	switch broadcast := j.spec.Mode == job.ModeBroadcast; {
	case j.schedule == nil:
		j.recut = false
	case j.shaped != nil || j.layout.Shape != 0:
		j.recut = j.shaped.GetShape() != j.layout.Shape || j.shaped.GetGraph() != j.layout.Graph
	default:
		j.recut = j.layout.Broadcast != broadcast ||
			!broadcast && (j.layout.Total() != j.spec.Shards || !maps.Equal(j.layout.ShardParams, storedParams(j.spec.ShardParams)))
	}
}

func storedParams(params map[int]string) map[uint32]string {
	if len(params) == 0 {
		return nil
	}
	stored := make(map[uint32]string, len(params))
	for shard, param := range params {
		stored[uint32(shard)] = param
	}
	return stored
}

// Reshard has the planner place the jobs whose instances or settings changed.
// It is apart from Step because the planner runs users' code, with a deadline.
func (m *Machine) Reshard(planner Planner) {
	m.reshardAt = never
	peers := slices.DeleteFunc(slices.Clone(m.roster), func(p *member) bool { return !p.takesWork() })
	instances, position := make([]sharding.Instance, len(peers)), make(map[uint64]int, len(peers))
	for i, p := range peers {
		instances[i], position[uint64(p.id)] = sharding.Instance{ID: p.id.String(), Name: p.Name, Weight: p.weight, Labels: p.labels}, i
	}

	var jobs []*jobState
	var tasks []sharding.Task
	for _, j := range m.jobList {
		owners := ownersAmong(cmp.Or(j.planned, j.layout), position)
		switch task, ok := j.toPlan(peers, owners); {
		case ok && j.cutsNow() && j.shaped != nil:
			j.planned = proto.CloneOf(j.shaped)
		case ok && !j.cutsNow() && j.layout.Shape != 0: // it has nothing to place
		case ok && j.plansBroadcast():
			j.planned = layoutOf(sharding.Placement{Owners: task.Candidates}, peers)
			j.planned.Broadcast = true
		case ok:
			jobs, tasks = append(jobs, j), append(tasks, task)
		default:
			for _, i := range owners {
				if i != sharding.Nobody {
					instances[i].Load++
				}
			}
		}
		if j.stale {
			j.stale = false
			m.enqueue(j)
		}
	}
	for i, placement := range planner.Plan(instances, tasks) {
		j := jobs[i]
		j.planned = layoutOf(placement, peers)
		if j.planned.ShardParams = j.layout.ShardParams; j.cutsNow() {
			j.planned.ShardParams = storedParams(j.spec.ShardParams)
		}
	}
}

// cutsNow reports whether the next layout takes the spec's total and parameters.
func (j *jobState) cutsNow() bool {
	return j.recut && len(j.openRuns()) == 0 && !j.hasClaim()
}

func (j *jobState) plansBroadcast() bool {
	if j.cutsNow() {
		return j.spec.Mode == job.ModeBroadcast
	}
	return j.layout.Broadcast
}

// toPlan says what to plan for the job, if anything.
func (j *jobState) toPlan(peers []*member, previous []int) (sharding.Task, bool) {
	if !j.stale || j.damaged || j.schedule == nil {
		return sharding.Task{}, false
	}
	task := sharding.Task{Job: j.name, Strategy: j.spec.Strategy, Shards: j.layout.Total(), Previous: previous, Cap: j.spec.MaxShardsPerInstance}
	if j.cutsNow() {
		task.Shards = j.spec.Shards
	}
	for i, p := range peers {
		if p.takes(j) {
			task.Candidates = append(task.Candidates, i)
		}
	}
	return task, len(task.Candidates) > 0
}

// ownersAmong gives each shard's owner by its position, or as nobody.
func ownersAmong(layout *storepb.Layout, position map[uint64]int) []int {
	positions := make([]int, len(layout.Instances))
	for i, id := range layout.Instances {
		var ok bool
		if positions[i], ok = position[id]; !ok {
			positions[i] = sharding.Nobody
		}
	}
	owners := make([]int, len(layout.Owners))
	for shard, i := range layout.Owners {
		owners[shard] = positions[i]
	}
	return owners
}

func layoutOf(placement sharding.Placement, peers []*member) *storepb.Layout {
	layout := &storepb.Layout{Owners: make([]uint32, len(placement.Owners)), Fallback: placement.Fallback}
	for shard, i := range placement.Owners {
		setOwner(layout, shard, peers[i])
	}
	return layout
}

func setOwner(layout *storepb.Layout, shard int, p *member) {
	i := slices.Index(layout.Instances, uint64(p.id))
	if i < 0 {
		i, layout.Instances = len(layout.Instances), append(layout.Instances, uint64(p.id))
	}
	layout.Owners[shard] = uint32(i)
}

// adopt makes the instance that took in a homeless shard its owner, so that the
// coming reshard has no cause to move it again.
func (m *Machine) adopt(j *jobState, shard int, p *member) {
	setOwner(j.layout, shard, p)
	m.ledger.Put(j.key(storepb.Kind_KIND_LAYOUT), j.layout)
}

// applyPlan stores the job's new layout, if it differs. A moved shard goes to
// its new owner when its lane is next free.
func (m *Machine) applyPlan(j *jobState) {
	old, plan := j.layout, j.planned
	j.planned = nil
	if plan == nil {
		return
	}
	sameCut := plan.Broadcast == old.Broadcast && plan.Shape == old.Shape && plan.Graph == old.Graph &&
		plan.Total() == old.Total() && maps.Equal(plan.ShardParams, old.ShardParams)
	if sameCut && plan.Fallback == old.Fallback && slices.Equal(plan.Instances, old.Instances) && slices.Equal(plan.Owners, old.Owners) {
		return
	}
	if plan.Fallback != "" && plan.Fallback != old.Fallback {
		m.notify(slog.LevelWarn, "balanced stands in for a job's strategy", j.name, plan.Fallback)
	}
	if plan.Token, plan.Cut = m.issue(1), old.Cut; !sameCut {
		plan.Cut = plan.Token
		j.suspectCheckpoints()
	}
	if plan.Shape == 0 {
		m.out.resharded = append(m.out.resharded, Resharded{j.name, plan, m})
	}
	j.setLayout(plan)
	j.checkCut()
	j.touchAll()
	m.ledger.Put(j.key(storepb.Kind_KIND_LAYOUT), plan)
}
