package history

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
	_ "modernc.org/sqlite" // registers the driver
)

// looksLikeConnection matches what was meant for a server, not as a path.
var looksLikeConnection = regexp.MustCompile(`(?i)://|^postgres(ql)?:|:[^\\].*@|\b(host|password|dbname)\s*=`)

func openSQLite(path string) (*backend, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err := createPrivate(path); err != nil {
		return nil, fmt.Errorf("%w; name a file that this user can write", err)
	}
	open := func(connections int, options string) (*sql.DB, error) {
		name := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: "_pragma=busy_timeout(20000)&" + options}
		pool, err := sql.Open("sqlite", name.String())
		if err != nil {
			return nil, err
		}
		return sized(pool, connections), nil
	}
	b := &backend{where: path, bind: unchanged}
	// One connection writes, so writers queue here and not in SQLite's busy loop.
	// A power cut can undo the last commits, but a cursor with its rows, and the
	// journal still has those.
	b.writers, err = open(1, "_txlock=immediate&_pragma=synchronous(normal)&_pragma=cache_size(-32000)"+
		"&_pragma=temp_store(memory)&_pragma=wal_autocheckpoint(8000)&_pragma=journal_size_limit(33554432)")
	if err != nil {
		return nil, err
	}
	if b.readers, err = open(4, "_pragma=query_only(true)"); err != nil {
		return nil, errors.Join(err, b.writers.Close())
	}
	b.migrate = func(ctx context.Context) error { return migrateSQLite(ctx, b.writers, path) }
	b.shrink = func(ctx context.Context) error { return shrinkSQLite(ctx, b.writers) }
	return b, nil
}

func unchanged(query string) string { return query }

// createPrivate makes the file before SQLite does, which gives its other files
// the mode of this one. It leaves an existing file unopened: closing that would
// drop the locks that this process holds on it.
func createPrivate(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		return file.Close()
	}
	switch info, statErr := os.Stat(path); {
	case statErr != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a file", path)
	case info.Mode().Perm()&0o077 != 0:
		return os.Chmod(path, 0o600)
	}
	return nil
}

func migrateSQLite(ctx context.Context, pool *sql.DB, path string) error {
	lock := flock.New(path+".lock", flock.SetPermissions(0o600))
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	// Both stay with the file, and the first takes effect only on an empty one.
	if _, err := pool.ExecContext(ctx, `PRAGMA auto_vacuum = incremental; PRAGMA journal_mode = wal`); err != nil {
		return err
	}
	return applyMigrations(ctx, pool, goose.DialectSQLite3, "sqlite")
}

// shrinkSQLite cuts the file down while over a tenth of it is free. New rows
// reuse the rest. It goes in steps, to let other writers in.
func shrinkSQLite(ctx context.Context, pool *sql.DB) error {
	for before := 0; ; {
		var free, pages int
		err := pool.QueryRowContext(ctx, `SELECT * FROM pragma_freelist_count, pragma_page_count`).Scan(&free, &pages)
		if err != nil || free*10 <= pages || pages == before {
			return err
		}
		before = pages
		// The pragma frees one page for each row that is read from it.
		if err := (session{ctx, pool, unchanged}).each(`PRAGMA incremental_vacuum(1000)`, nil, func(*sql.Rows) error { return nil }); err != nil {
			return err
		}
		if _, err := pool.ExecContext(ctx, `PRAGMA wal_checkpoint(passive)`); err != nil {
			return err
		}
	}
}
