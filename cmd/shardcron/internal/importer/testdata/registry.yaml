cron: 0 30 1 * * ?
description: ''
disabled: false
failover: true
jobExtraConfigurations:
- !!org.apache.shardingsphere.elasticjob.kernel.tracing.yaml.YamlTracingConfiguration
  tracingStorageConfiguration: !!org.apache.shardingsphere.elasticjob.tracing.rdb.yaml.YamlDataSourceConfiguration
    props:
      password: hunter2
  type: RDB
jobName: 对账
jobParameter: ${day}
maxTimeDiffSeconds: -1
misfire: true
monitorExecution: true
overwrite: false
props:
  http.uri: http://books.example.com/check?q=${x}
  http.method: GET
  http.data: key=hunter2
reconcileIntervalMinutes: 10
shardingItemParameters: ''
shardingTotalCount: 2
staticSharding: false
timeZone: GMT+8
