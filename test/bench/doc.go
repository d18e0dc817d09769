//go:build unix

// Bench measures shardcron and its peers under one load: J jobs of N shards, all
// firing every second, on three executor processes and one store with fsync on.
//
//	go run ./test/bench -jobs 1000 -shards 10 -duration 20s
//
// Counts and start lag are taken inside the handlers, which do nothing else. A
// load holds when 99.9% of the due shard runs start, none starts twice, and p99
// lag and memory are within their limits. Otherwise the exit status is 1. CPU
// time is that of all the system's processes. Registering lasts from the first
// executor's first call until all three have all jobs, and the store has them.
//
// # Series
//
//	go run ./test/bench -data results.jsonl -chart lag.svg shardcron=1x12,1000x10 robfig=1x12
//
// This runs each load in turn, keeps the results in the file, and prints all of
// the file as a Markdown table. With no loads it only prints and draws. It skips
// a load if more jobs of that many shards have just held, or fewer have not.
//
// # Systems
//
// shardcron has its default settings, etcd, and a console that records history
// in SQLite. Its load holds only if the history has every run and no gap, and is
// less than 10 s behind.
//
// robfig is robfig/cron in one process, with a goroutine for each shard. It
// stores and shares nothing, so it shows the floor for lag.
//
// The others need Linux, a JDK of version 17 or later, and their jars in
// -classpath. Their drivers are in the folder java, and are compiled for each
// run. A JVM has the serial collector and starts with a heap of 256 MB. To warm
// up the JIT compiler, it first runs other jobs for 15 s.
//
// elasticjob is ElasticJob 3.0.5 on one ZooKeeper, with monitorExecution,
// failover and misfire on; elasticjob-off has the three off. Both have the pool
// type CPU and the strategy ROUND_ROBIN. The class path needs its modules api,
// kernel, bootstrap, the simple executor and the ZooKeeper registry with what
// they depend on, and the ZooKeeper server with metrics-core and snappy-java.
//
// quartz is clustered Quartz 2.3, with a Quartz job for each shard. A node has 50
// threads and 10 connections, and acquires 50 triggers at a time within the lock.
// The class path needs Quartz, SLF4J, HikariCP and PostgreSQL's JDBC driver. It
// uses a PostgreSQL on the same machine, which .ci/with-postgres starts:
//
//	.ci/with-postgres go run ./test/bench -system quartz -classpath JARS -jobs 35
package main
