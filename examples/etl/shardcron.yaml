app: etl
jobs:
  extract: {shards: 4, retry: {attempts: 3}}
  sum-revenue:
  count-buyers:
  load:
  page-someone:
    script: {shell: 'echo "$SHARDCRON_WORKFLOW_RUN_ID has failed"'}
workflows:
  nightly:
    description: Yesterday's orders, from the shop to the warehouse
    cron: "0 2 * * *"
    misfire: all # each night has its own orders, so none may be left out
    overlap: queue
    steps:
      extract:
      revenue: {job: sum-revenue, after: [extract]}
      buyers: {job: count-buyers, after: [extract]}
      load: {after: [revenue, buyers]}
      page-someone: {after: [load], when: failure}
