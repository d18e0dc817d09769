package web

import (
	"net/http"

	"github.com/shardcron/shardcron/proto/apipb"
)

// phases is how far a run of a map has come.
type phases struct {
	Run *apipb.Run
	// Split and Reduce have no attempt until they start.
	Split, Reduce phase
	Ended         int32
	Waiting       int32
}

// phase is a map's split or reduce.
type phase struct {
	*apipb.RunShard
	Last *apipb.Attempt
}

func (s *Site) loadPhases(r *http.Request, run *apipb.Run) (*phases, error) {
	list, err := s.API.ListRunShards(r.Context(), &apipb.ListRunShardsRequest{RunId: run.GetId(), Listeners: true})
	p := &phases{Run: run, Ended: ended(run)}
	if run.GetOutcome() == apipb.Outcome_OUTCOME_UNSPECIFIED {
		p.Waiting = max(0, run.GetShards()-p.Ended-run.GetRunning())
	}
	for _, lane := range list.GetShards() {
		found := phase{RunShard: lane}
		if attempts := lane.GetAttempts(); len(attempts) > 0 {
			found.Last = attempts[len(attempts)-1]
		}
		switch lane.GetListener() {
		case "split":
			p.Split = found
		case "reduce":
			p.Reduce = found
		}
	}
	return p, err
}
