package history

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/pressly/goose/v3"

	"github.com/shardcron/shardcron/internal/mirror"
)

const (
	// DefaultMaxAge and defaultMaxBytes hold unless [Config] says otherwise.
	DefaultMaxAge   = 30 * 24 * time.Hour
	defaultMaxBytes = 2 << 30
)

const (
	// The lowest limits catch a forgotten unit before it empties the history.
	minMaxAge   = time.Hour
	minMaxBytes = 1 << 20
	// pollInterval is how soon a console notices what another has written.
	pollInterval = 200 * time.Millisecond
	// callTimeout ends a call to a database that has gone silent.
	callTimeout = 30 * time.Second
)

//go:embed migrations
var migrations embed.FS

// Config says where the history is, and how much of it to keep.
type Config struct {
	// URL is the path of a SQLite file, or starts with postgres://.
	URL string
	// Namespace is the one namespace that the database holds.
	Namespace string
	MaxAge    time.Duration
	MaxBytes  int64
	Logger    *slog.Logger
}

// DB is an open history. It is safe for concurrent use.
type DB struct {
	*backend
	id       string
	maxAge   time.Duration
	maxBytes int64
	log      *slog.Logger
	changed  mirror.Signal
	reached  sync.Map // by app: the number of the last record copied
	stop     func()

	now      func() time.Time
	idleTime time.Duration
}

// backend is all that differs between the two databases.
type backend struct {
	where            string
	readers, writers *sql.DB
	// bind rewrites the ? placeholders of a query.
	bind func(query string) string
	// prelude, if any, starts each transaction.
	prelude string
	migrate func(ctx context.Context) error
	// shrink gives unused space back to the file system.
	shrink func(ctx context.Context) error
}

// Open connects to the database, and creates or upgrades its tables.
func Open(ctx context.Context, cfg Config) (*DB, error) {
	db := &DB{
		maxAge: cmp.Or(cfg.MaxAge, DefaultMaxAge), maxBytes: cmp.Or(cfg.MaxBytes, defaultMaxBytes),
		log: cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler)), stop: func() {}, now: time.Now, idleTime: idleTime,
	}
	var err error
	switch url := strings.TrimSpace(cfg.URL); {
	case db.maxAge < minMaxAge:
		err = fmt.Errorf("the age limit is %v; use 1h or more", db.maxAge)
	case db.maxBytes < minMaxBytes:
		err = fmt.Errorf("the size limit is %d bytes; use %s or more", db.maxBytes, humanize.IBytes(minMaxBytes))
	case strings.HasPrefix(url, "postgres://"), strings.HasPrefix(url, "postgresql://"):
		db.backend, err = openPostgres(url)
	case url == "" || looksLikeConnection.MatchString(url):
		// It is not repeated, and not made a file's name, since it may hold a password.
		err = errors.New("the location is neither a file's path nor a PostgreSQL URL; write a URL as postgres://user:password@host/database")
	default:
		db.backend, err = openSQLite(url)
	}
	if err != nil {
		return nil, fmt.Errorf("history: %w", err)
	}
	if err = db.migrate(ctx); err == nil {
		err = db.claim(ctx, cfg.Namespace)
	}
	if err != nil {
		_ = db.Close()
		return nil, fmt.Errorf("history in %s: %w", db, err)
	}
	polling, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var poller sync.WaitGroup
	poller.Go(func() { db.poll(polling) })
	db.stop = func() { cancel(); poller.Wait() }
	return db, nil
}

// applyMigrations brings the tables up to this release.
func applyMigrations(ctx context.Context, pool *sql.DB, dialect goose.Dialect, dir string, options ...goose.ProviderOption) error {
	files, err := fs.Sub(migrations, "migrations/"+dir)
	if err != nil {
		return err
	}
	options = append(options, goose.WithTableName("shardcron_migrations"), goose.WithDisableGlobalRegistry(true))
	provider, err := goose.NewProvider(dialect, pool, files, options...)
	if err != nil {
		return err
	}
	if _, err := provider.Up(ctx); err != nil {
		return err
	}
	stored, known, err := provider.GetVersions(ctx)
	if err == nil && stored > known {
		return fmt.Errorf("its tables are of version %d, and this release knows %d; upgrade shardcron", stored, known)
	}
	return err
}

// claim gives a new database its id and namespace, and reads them.
func (db *DB) claim(ctx context.Context, namespace string) error {
	s := db.session(ctx, db.writers)
	if err := s.exec(`INSERT INTO identity (one, id, namespace) VALUES (1, ?, ?) ON CONFLICT DO NOTHING`, rand.Text(), namespace); err != nil {
		return err
	}
	var holds string
	if err := s.row(`SELECT id, namespace FROM identity`).Scan(&db.id, &holds); err != nil {
		return err
	}
	if holds != namespace {
		return fmt.Errorf("it holds the namespace %q, not %q; give each namespace its own file, database or search_path", holds, namespace)
	}
	return nil
}

// poll raises the change signal for the writes of other consoles.
func (db *DB) poll(ctx context.Context) {
	var seen [2]int64
	for sleep(ctx, pollInterval) {
		var sums [2]int64
		err := db.read(ctx, func(s session) error {
			return s.row(`SELECT CAST(SUM(stamp) AS BIGINT), CAST(SUM(bytes) AS BIGINT) FROM series WHERE name <> 'state'`).Scan(&sums[0], &sums[1])
		})
		if err == nil && sums != seen {
			seen = sums
			db.changed.Raise()
		}
	}
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// Close ends the connections.
func (db *DB) Close() error {
	db.stop()
	return errors.Join(db.readers.Close(), db.writers.Close())
}

// Ping fails unless the database answers a query.
func (db *DB) Ping(ctx context.Context) error {
	_, err := db.EndedCursor(ctx)
	return err
}

// ID names the database. Consoles that share one get the same id.
func (db *DB) ID() string { return db.id }

// String says where the database is, without any password.
func (db *DB) String() string { return db.where }

// Changed returns a channel that closes once any console has changed runs, logs
// or the audit trail. To miss no change, call it before reading.
func (db *DB) Changed() <-chan struct{} { return db.changed.Next() }
