package history

import (
	"context"
	"database/sql"
	"errors"
)

// State is a value that the consoles of one database share. It is never pruned.
type State struct {
	Value []byte
	// Version is 0 if the key is absent. No version comes twice, even after a delete.
	Version int64
}

// GetState returns the state under a key.
func (db *DB) GetState(ctx context.Context, name string) (state State, err error) {
	err = db.read(ctx, func(s session) (err error) {
		state, err = s.state(name)
		return err
	})
	return state, err
}

func (s session) state(name string) (State, error) {
	var state State
	err := s.row(`SELECT version, value FROM state WHERE name = ?`, []byte(name)).Scan(&state.Version, &state.Value)
	if errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	return state, err
}

// SwapState stores a value if the key still has this version, and reports
// whether it had. A nil value deletes the key.
func (db *DB) SwapState(ctx context.Context, name string, version int64, value []byte) (swapped bool, err error) {
	err = db.write(ctx, stateSeries, func(w *writer) error {
		state, err := w.state(name)
		switch swapped = state.Version == version; {
		case err != nil || !swapped:
			return err
		case value == nil:
			return w.exec(`DELETE FROM state WHERE name = ?`, []byte(name))
		}
		return w.exec(`INSERT INTO state (name, version, value) VALUES (?, ?, ?)
			ON CONFLICT (name) DO UPDATE SET version = excluded.version, value = excluded.value`, []byte(name), w.nextStamp(0), value)
	})
	return swapped && err == nil, err
}
