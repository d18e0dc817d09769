package history

import (
	"cmp"
	"database/sql"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/proto/apipb"
	"github.com/shardcron/shardcron/proto/storepb"
)

// batch folds journal records of one app into rows, and writes each row once.
type batch struct {
	*writer
	app    string
	cursor cursor
	runs   map[runKey]*draft
	// tails holds, by job, the row of skipped fires that may still grow.
	tails   map[string]*draft
	changed []*draft
	ticks   int
	// closed holds the stamps of stored tails that can grow no more.
	closed []any
}

type runKey struct {
	job    string
	number int64
}

// draft is a row that is being changed.
type draft struct {
	*runRow
	parts map[int]*part
	// partBytes is what its stored parts cost.
	partBytes int64
	// time and tick say when it last changed; tick is 0 if it has not.
	time int64
	tick int
}

func (b *batch) newDraft(job string, k kind) *draft {
	return &draft{runRow: &runRow{app: key(b.app), job: jobKey(b.app, job), kind: k}, parts: map[int]*part{}}
}

func (b *batch) touch(d *draft, time int64) {
	if d.tick == 0 {
		b.changed = append(b.changed, d)
	}
	b.ticks++
	d.time, d.tick = time, b.ticks
}

// load reads the rows and parts that records go on with.
func (b *batch) load(records []Record) error {
	var names []any
	named := map[string]bool{}
	name := func(n string) {
		if !named[n] {
			named[n], names = true, append(names, n)
		}
	}
	for _, r := range records {
		for _, u := range r.Runs {
			name(key(u.Run.Label()))
			name(tailName(u.Job))
		}
		for _, s := range r.Skips {
			name(tailName(s.Job))
		}
	}
	err := b.eachIn(`SELECT `+runColumns+` FROM runs WHERE name IN`, names, func(rows *sql.Rows) error {
		row, err := scanRun(rows)
		if err != nil || row.app != key(b.app) {
			return err
		}
		d := &draft{runRow: row, parts: map[int]*part{}, partBytes: row.bytes - row.ownBytes(proto.Size(row.run))}
		if row.kind == kindSkips {
			b.tails[row.job] = d
		} else {
			b.runs[runKey{row.job, row.number}] = d
		}
		return nil
	})
	if err != nil {
		return err
	}
	return b.loadParts(records)
}

func (b *batch) loadParts(records []Record) error {
	var keys []partKey
	owners := map[partKey]*draft{}
	for _, r := range records {
		for _, u := range r.Runs {
			d := b.runs[b.keyOf(u)]
			if d == nil {
				continue
			}
			for _, index := range partsIn(u) {
				if k := (partKey{d.id, index}); owners[k] == nil {
					owners[k], keys = d, append(keys, k)
				}
			}
		}
	}
	parts, err := b.readParts(keys)
	for k, p := range parts {
		owners[k].parts[k.index] = p
	}
	return err
}

func (b *batch) keyOf(u *storepb.RunUpdate) runKey {
	return runKey{jobKey(b.app, u.Job), int64(u.Run.GetId())}
}

func partsIn(u *storepb.RunUpdate) (indexes []int) {
	for _, a := range u.Attempts {
		indexes = append(indexes, partOfAttempts(a))
	}
	for _, e := range endedIn(u) {
		indexes = append(indexes, partOfEnded(e))
	}
	return append(indexes, stepParts(u)...)
}

// endedIn returns an update's ended shards in groups that each lie in one part,
// which the calls of one chunk do not.
func endedIn(u *storepb.RunUpdate) []*storepb.ShardsEnded {
	groups := make([]*storepb.ShardsEnded, 0, len(u.Shards))
	for _, e := range u.Shards {
		if e.Chunk != lanes.ListenerChunk {
			groups = append(groups, e)
			continue
		}
		for call := range lanes.Shards(e.Chunk, e.Lanes) {
			groups = append(groups, &storepb.ShardsEnded{Chunk: e.Chunk, Lanes: lanes.Of(call), Outcome: e.Outcome, Reason: e.Reason})
		}
	}
	return groups
}

func isFailure(e *storepb.ShardsEnded) bool {
	return e.Outcome == storepb.Outcome_OUTCOME_FAILED || e.Outcome == storepb.Outcome_OUTCOME_LOST
}

func partOfAttempts(a *storepb.Attempts) (index int) {
	if len(a.Results) > 0 {
		index, _ = place(int(a.Results[0].Shard))
	}
	return index
}

func partOfEnded(e *storepb.ShardsEnded) int {
	index, _ := place(firstShard(e))
	return index
}

func firstShard(e *storepb.ShardsEnded) int {
	for shard := range lanes.Shards(e.Chunk, e.Lanes) {
		return shard
	}
	return 0
}

func (d *draft) part(index int) *part {
	if d.parts[index] == nil {
		d.parts[index] = newPart()
	}
	return d.parts[index]
}

// take folds in the record after the cursor.
func (b *batch) take(r Record) error {
	b.checkChain(r)
	for _, u := range r.Runs {
		if u.Run != nil {
			b.takeUpdate(r, u)
		}
	}
	for _, s := range r.Skips {
		if err := b.takeSkips(r, s); err != nil {
			return err
		}
	}
	b.cursor = cursor{record: r.Number, time: r.Time, highest: max(b.cursor.highest, r.Number)}
	return nil
}

func (b *batch) takeUpdate(r Record, u *storepb.RunUpdate) {
	k := b.keyOf(u)
	d := b.runs[k]
	if d == nil {
		d = b.newDraft(u.Job, kindOpen)
		d.name, d.number, b.runs[k] = key(u.Run.Label()), k.number, d
	}
	if int64(r.Number) <= d.record {
		return // the journal is being read again, after a rewind
	}
	run := DescribeRun(b.app, u.Job, u.Run)
	run.Param, run.Failure = u.Param, d.run.GetFailure()
	for _, a := range u.Attempts {
		d.part(partOfAttempts(a)).addAttempts(a, r.Instances[a.Instance])
	}
	d.addSteps(u)
	for _, e := range endedIn(u) {
		p := d.part(partOfEnded(e))
		p.addEnded(e)
		if run.Failure == nil && isFailure(e) {
			f := p.failure(firstShard(e), e.Reason)
			f.Run, f.At = u.Run.Label(), r.Time
			run.Failure = DescribeFailure(b.app, u.Job, f)
			if run.Shape == apipb.Shape_SHAPE_WORKFLOW {
				d.nameStep(b.app, run.Failure)
			}
		}
		if run.Outcome == apipb.Outcome_OUTCOME_SKIPPED {
			run.Reason = cmp.Or(run.Reason, e.Reason)
		}
	}
	d.run, d.kind, d.fireTime, d.total, d.record = run, kind(run.Outcome), u.Run.FireTime, int(u.Run.Total), int64(r.Number)
	if d.kind != kindOpen {
		b.closeTail(d.job)
	}
	b.touch(d, r.Time)
}

// save writes the changed rows, in the order of their last change, and the cursor.
func (b *batch) save() error {
	if b.cursor.highest == 0 {
		return nil
	}
	slices.SortFunc(b.changed, func(x, y *draft) int { return cmp.Compare(x.tick, y.tick) })
	var replaced []any
	var rows, parts [][]any
	for _, d := range b.changed {
		if d.stamp != 0 {
			replaced = append(replaced, d.stamp)
		}
		d.stamp = b.nextStamp(d.time)
		d.id = cmp.Or(d.id, d.stamp)
		for index, p := range d.parts {
			p.trim()
			data := encode(p.record)
			d.partBytes += int64(partOverhead + len(data) - p.size)
			parts = append(parts, []any{d.id, index, p.bytes(), data})
		}
		data := encode(d.run)
		size := d.ownBytes(len(data)) + d.partBytes
		b.bytes, d.bytes = b.bytes+size-d.bytes, size
		rows = append(rows, d.values(data))
	}
	if err := b.execIn(`UPDATE runs SET name = '' WHERE stamp IN`, b.closed); err != nil {
		return err
	}
	if err := b.execIn(`DELETE FROM runs WHERE stamp IN`, replaced); err != nil {
		return err
	}
	if err := b.insert(`INSERT INTO runs (`+runColumns+`) VALUES`, rows); err != nil {
		return err
	}
	err := b.insert(`INSERT INTO parts (run, part, marks, data) VALUES
		ON CONFLICT (run, part) DO UPDATE SET marks = excluded.marks, data = excluded.data`, parts)
	if err != nil {
		return err
	}
	return b.exec(`INSERT INTO cursors (app, record, record_time, highest) VALUES (?, ?, ?, ?)
		ON CONFLICT (app) DO UPDATE SET record = excluded.record, record_time = excluded.record_time, highest = excluded.highest`,
		key(b.app), int64(b.cursor.record), b.cursor.time, int64(b.cursor.highest))
}
