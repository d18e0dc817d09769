app: reports
etcd:
  endpoints: ["etcd:2379"] # your own; list every member, here and in console.yaml
# If you set drain_timeout, keep terminationGracePeriodSeconds in agent.yaml 5 s or more above it.
jobs:
  hello:
    every: 10s
    shards: 6
    script:
      shell: 'echo "shard $SHARDCRON_SHARD of $SHARDCRON_SHARDS, on $SHARDCRON_INSTANCE"'
      dir: /tmp # this file's folder is read-only
