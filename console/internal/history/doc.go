// Package history keeps runs, logs, the audit trail and the state of alerts in
// SQLite or PostgreSQL, with one set of queries for both.
//
// Runs are copied from each app's journal in etcd, many records to a
// transaction. A run is one row, and its attempts are packed into one more row
// for every 256 shards, as are a workflow's steps. The app's cursor moves in the same transaction, so a
// record counts once however many consoles copy it.
//
// Runs, logs and audit entries are three series. Each row of a series has a
// stamp: a time in microseconds, raised where needed to be higher than all
// before. A writer locks the series first, so stamps rise in the order of
// commits. That lets one number serve as a row's key, as a reader's cursor and
// as the row's age.
//
// The errors of reads are gRPC statuses.
package history
