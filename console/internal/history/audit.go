package history

import (
	"context"
	"database/sql"
	"math"

	"google.golang.org/protobuf/proto"

	"github.com/shardcron/shardcron/proto/apipb"
)

// auditOverhead is what an entry costs besides its data.
const auditOverhead = 250

// BeginAudit stores an entry before its action, and returns an id for
// [DB.EndAudit]. An entry without a time gets the present one.
func (db *DB) BeginAudit(ctx context.Context, entry *apipb.AuditEntry) (id int64, err error) {
	err = db.write(ctx, auditSeries, func(w *writer) error {
		id = w.nextStamp(w.now)
		return w.putAudit(id, entry)
	})
	return id, asStatus(ctx, err)
}

// EndAudit replaces an entry with one that says how its action went. It keeps
// its place in the trail.
func (db *DB) EndAudit(ctx context.Context, id int64, entry *apipb.AuditEntry) error {
	return asStatus(ctx, db.write(ctx, auditSeries, func(w *writer) error {
		var size int64
		if err := w.row(`DELETE FROM audit WHERE stamp = ? RETURNING bytes`, id).Scan(&size); err != nil {
			return err
		}
		w.bytes -= size
		return w.putAudit(id, entry)
	}))
}

func (w *writer) putAudit(stamp int64, entry *apipb.AuditEntry) error {
	if entry.Time == nil {
		entry = proto.CloneOf(entry)
		entry.Time = Timestamp(stamp)
	}
	data := encode(entry)
	size := int64(auditOverhead + len(data))
	w.bytes += size
	return w.exec(`INSERT INTO audit (stamp, app, job, bytes, data) VALUES (?, ?, ?, ?, ?)`, stamp, key(entry.App), key(entry.Job), size, data)
}

// ListAudit returns a page of the audit trail, newest first.
func (db *DB) ListAudit(ctx context.Context, req *apipb.ListAuditRequest) (*apipb.ListAuditResponse, error) {
	p, err := newPage(req, position{math.MaxInt64})
	if err != nil {
		return nil, err
	}
	w := walk{where: `stamp < ?`, args: []any{p.last[0]}}
	if req.GetApp() != "" {
		w.within("app", req.App)
	}
	if req.GetJob() != "" {
		if req.App == "" {
			return nil, errJobWithoutApp
		}
		w.and(`job = ?`, key(req.Job))
	}
	clauses, args := w.clauses(descending, p, "stamp")
	out := &apipb.ListAuditResponse{}
	err = db.read(ctx, func(s session) error {
		return s.each(`SELECT stamp, data FROM audit`+clauses, args, func(rows *sql.Rows) error {
			at, entry := position{}, &apipb.AuditEntry{}
			err := rows.Scan(&at[0], decodeInto{entry})
			if p.takes(at, entry) {
				out.Entries = append(out.Entries, entry)
			}
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	out.NextPageToken = p.nextToken()
	return out, nil
}
