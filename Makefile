# Tools are pinned here, outside go.mod. Each version has its own folder in
# bin/, so a new pin is installed on its first use.
GOLANGCI_LINT := bin/tools/v2.15.0/golangci-lint
BUF           := bin/tools/v1.75.0/buf
PROTOC_GO     := bin/tools/v1.36.12/protoc-gen-go
PROTOC_GRPC   := bin/tools/v1.6.2/protoc-gen-go-grpc
PROTOC_JSON   := bin/tools/v2.34.0/protoc-gen-grpc-gateway
PROTOC_SPEC   := bin/tools/v2.34.0/protoc-gen-openapiv2

$(GOLANGCI_LINT): PACKAGE := github.com/golangci/golangci-lint/v2/cmd/golangci-lint
$(BUF):           PACKAGE := github.com/bufbuild/buf/cmd/buf
$(PROTOC_GO):     PACKAGE := google.golang.org/protobuf/cmd/protoc-gen-go
$(PROTOC_GRPC):   PACKAGE := google.golang.org/grpc/cmd/protoc-gen-go-grpc
$(PROTOC_JSON):   PACKAGE := github.com/grpc-ecosystem/grpc-gateway/v2/protoc-gen-grpc-gateway
$(PROTOC_SPEC):   PACKAGE := github.com/grpc-ecosystem/grpc-gateway/v2/protoc-gen-openapiv2

PLATFORMS := linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
# Empty means the version that Go derives from git: the tag, or else the commit.
VERSION   :=

SEEDS ?= 100000
BENCH ?= -jobs 1000 -shards 10 -duration 20s -max-lag 250ms -max-memory 100

.DEFAULT_GOAL := help
.PHONY: help build dist dist-check dev test e2e sim soak lint fmt generate verify bench clean

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "  make %-10s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

build: ## Build bin/shardcron
	CGO_ENABLED=0 go build -trimpath -o bin/shardcron ./cmd/shardcron

dist: ## Build archives and checksums in dist/; takes PLATFORMS and VERSION
	go run ./internal/release/pack -version "$(VERSION)" $(PACKFLAGS) $(PLATFORMS)

dist-check: ## Check that the Linux archive is static, reproducible and runs jobs
	go test -count=1 -timeout 30m -v -tags packaging ./test/packaging -release

dev: ## Run etcd, the console and demo jobs in one process
	go run ./cmd/shardcron dev

test: ## Run every test under the race detector; needs git, Chromium and PostgreSQL
	.ci/with-postgres go test -race -tags browser,packaging,postgres ./...

e2e: ## Run the tests with real processes, showing each
	go test -race -count=1 -v ./test/e2e

sim: ## Simulate many more seeds than the tests do; SEEDS says how many
	go test -count=1 -timeout 0 -v ./test/sim -run Seeds -seeds $(SEEDS)

soak: ## Strike real processes with random faults for 20 minutes
	go test -count=1 -timeout 30m -v ./test/e2e -run Soak -soak 20m

lint: $(GOLANGCI_LINT) ## Check style, formatting and the import order
	$(GOLANGCI_LINT) run
	cd test/taskbench/river && $(abspath $(GOLANGCI_LINT)) run

fmt: $(GOLANGCI_LINT) ## Format the Go code
	$(GOLANGCI_LINT) fmt

generate: $(BUF) $(PROTOC_GO) $(PROTOC_GRPC) $(PROTOC_JSON) $(PROTOC_SPEC) ## Regenerate the Go code and the OpenAPI file of proto/
	PATH="$(abspath $(dir $(PROTOC_GO))):$(abspath $(dir $(PROTOC_GRPC))):$(abspath $(dir $(PROTOC_JSON))):$$PATH" $(BUF) generate

verify: ## Build, vet, lint and test, as CI does; changes no source file
	go build ./...
	go vet -tags browser,packaging,postgres ./...
	@$(MAKE) --no-print-directory lint test

bench: ## Measure three executors under load; BENCH holds the flags
	go run ./test/bench $(BENCH)

clean: ## Remove dist/ and bin/, with the installed tools
	rm -rf bin dist

bin/tools/%:
	GOBIN="$(abspath $(@D))" go install $(PACKAGE)@$(*D)
