// Package store owns every etcd key, transaction and watch of shardcron.
//
// Under /shardcron/NAMESPACE/, apps/APP lists an app, consoles/LEASE says where a
// console takes logs, and app/APP/ holds:
//
//	accepted/...        the names of recent requests, to tell a resubmission
//	data/JOB/RUN/...    a map's payloads and results; the results of a workflow's steps
//	due/JOB/POSITION/ID a bundle of delayed tasks; likewise under ended/ and failed/
//	filed/INSTANCE      touched by each of its reports, under its lease
//	inbox/INSTANCE/N    dispatches, from the leader to one instance
//	journal/N           what has ended, for history
//	latest/INSTANCE     its status, under its lease
//	leader              the leader's instance id, under its lease
//	ledger/N            the leader's state, in packs
//	live/INSTANCE       an instance and its jobs, under its lease
//	override/JOB        an operator's pause and overrides
//	purge/JOB           says that a retired job's tasks are being deleted
//	queue/JOB           put by each write to due/JOB, to wake the leader
//	report/INSTANCE/N   results, from one instance to the leader
//	request/JOB/NAME    a trigger or kill that the leader has yet to act on
//	sequence            bumped by every transaction of the leader
//	task/JOB/KEY        names the bundle of a delayed task
//
// The names sort so that each reader needs one range, and hence gets one
// ordered watch: live to request for the leader, latest to override for a
// console.
package store
