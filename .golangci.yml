version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - exhaustive
    - forbidigo
    - gocheckcompilerdirectives
    - gochecknoinits
    - gocognit
    - gocritic
    - intrange
    - makezero
    - modernize
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - sloglint
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign

  settings:
    # Imports point down this list, never up:
    #   examples, test > cmd > console > sdk > coordinator > job
    #   > schedule, sharding, failover > internal > proto
    # Each rule names a layer and the folders below it.
    depguard:
      rules:
        cmd:
          files:
            - ${base-path}/cmd/**
            - &console ${base-path}/console/**
            - &sdk ${base-path}/sdk/**
            - &coordinator ${base-path}/coordinator/**
            - &job ${base-path}/job/**
            - &schedule ${base-path}/schedule/**
            - &sharding ${base-path}/sharding/**
            - &failover ${base-path}/failover/**
            - &internal ${base-path}/internal/**
            - &proto ${base-path}/proto/**
          deny:
            - {pkg: github.com/shardcron/shardcron/examples, desc: &up "imports point down the list in .golangci.yml, never up"}
            - {pkg: github.com/shardcron/shardcron/test, desc: *up}
        below-cmd:
          files: [*console, *sdk, *coordinator, *job, *schedule, *sharding, *failover, *internal, *proto]
          deny:
            - {pkg: github.com/shardcron/shardcron/cmd, desc: *up}
        below-console:
          files: [*sdk, *coordinator, *job, *schedule, *sharding, *failover, *internal, *proto]
          deny:
            - {pkg: github.com/shardcron/shardcron/console, desc: *up}
        below-sdk:
          files: [*coordinator, *job, *schedule, *sharding, *failover, *internal, *proto]
          deny:
            - {pkg: github.com/shardcron/shardcron/sdk, desc: *up}
        below-coordinator:
          files: [*job, *schedule, *sharding, *failover, *internal, *proto]
          deny:
            - {pkg: github.com/shardcron/shardcron/coordinator, desc: *up}
        below-job:
          files: [*schedule, *sharding, *failover, *internal, *proto]
          deny:
            - {pkg: github.com/shardcron/shardcron/job, desc: *up}
        below-decisions:
          files: [*internal, *proto]
          deny:
            - {pkg: github.com/shardcron/shardcron/schedule, desc: *up}
            - {pkg: github.com/shardcron/shardcron/sharding, desc: *up}
            - {pkg: github.com/shardcron/shardcron/failover, desc: *up}
        below-internal:
          files: [*proto]
          deny:
            - {pkg: github.com/shardcron/shardcron/internal, desc: *up}
        linked-by-sdk:
          files:
            - *sdk
            - *coordinator
            - *job
            - *schedule
            - *sharding
            - *failover
            - *internal
            - *proto
            - "!$test"
            - "!${base-path}/internal/devetcd/**"
            - "!${base-path}/internal/etcdtest/**"
            - "!${base-path}/sdk/sdktest/**"
          deny:
            - {pkg: go.etcd.io/etcd/server, desc: &light "a program that imports sdk links no etcd server or SQL driver"}
            - {pkg: github.com/shardcron/shardcron/internal/devetcd, desc: *light}
            - {pkg: github.com/shardcron/shardcron/internal/etcdtest, desc: *light}
            - {pkg: github.com/shardcron/shardcron/sdk/sdktest, desc: *light}
            - {pkg: modernc.org/sqlite, desc: *light}
            - {pkg: github.com/jackc/pgx, desc: *light}

    exhaustive:
      default-signifies-exhaustive: true
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^(fmt\.Print(|f|ln)|print|println|log\.(Print|Fatal).*|os\.Exit|signal\.Notify.*|slog\.SetDefault)$
          msg: a library is a guest in its host's process; leave output, exits and signals to main
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      enable-default-rules: true
      rules:
        # Every exported name has a doc comment. test/docs checks the fields of public types.
        - name: exported
          arguments: [check-public-interface]

  exclusions:
    generated: strict
    presets: [std-error-handling]
    rules:
      - path: ^(cmd|examples|test)/|_test\.go$
        linters: [forbidigo]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/shardcron/shardcron]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

run:
  allow-parallel-runners: true
  build-tags: [browser, packaging, postgres]
