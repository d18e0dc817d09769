spring:
  application:
    name: billing-service
  profiles:
    active: prod
  datasource:
    password: hunter2
server:
  port: 8080

defaults: &nightly
  cron: 0 0 2 ? * 2-6
  shardingTotalCount: 4
  failover: true

elasticjob:
  regCenter:
    serverLists: zk1:2181,zk2:2181
    namespace: billing
    digest: admin:hunter2
  jobs:
    settle:
      elasticJobClass: com.example.SettleJob
      cron: 0/5 * * * * ?
      timeZone: GMT+08:00
      shardingTotalCount: 3
      shardingItemParameters: 0=北京, 1=上海,2=Guangzhou
      jobParameter: 007
      description: 每日结算 📈
      misfire: true
      jobShardingStrategyType: ROUND_ROBIN
      jobErrorHandlerType: DINGTALK
      props:
        streaming.process: true
        dingtalk:
          secret: hunter2
    export:
      <<: *nightly
      elastic-job-type: SCRIPT
      job-executor-thread-pool-size-provider-type: SINGLE_THREAD
      props:
        "[script.command.line]": ${export.home}/export.sh --all
    notify:
      elasticJobType: HTTP
      shardingTotalCount: 2
      props:
        http:
          uri: https://billing.example.com/notify?key=${NOTIFY_KEY}
          method: POST
          data: '{"mode": "full"}'
          read.timeout.milliseconds: 57000
export:
  home: /tmp/export
---
spring.config.activate.on-profile: prod
export.home: /opt/export
elasticjob.jobs.export.sharding-total-count: 8
---
spring.config.activate.on-profile: "!prod"
elasticjob.jobs.export.disabled: true
