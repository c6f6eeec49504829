# Everything is built without cgo, so that all builds share one cache.
export CGO_ENABLED := 0

MODULE := github.com/plimsoll-io/plimsoll
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)
IMAGE ?= plimsoll:0.3.0
ARCH ?= amd64,arm64
KEDA ?= 1
REGISTRY ?= localhost:5000
HELM = $$(go run ./test/cmd/cluster tool helm)

.PHONY: help build demo test unit e2e bursts releases pods probes upgrade cluster cluster-down generate lint monitoring soak bench fuzz image image-archive manual release publish release-check

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-13s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build the server and the plugin into bin/
	go build -ldflags '-X $(MODULE)/internal/version.stamped=$(VERSION)' -o bin/ ./cmd/...

demo: ## Watch a real HPA being refused, on a throwaway cluster
	@go run ./test/cmd/demo

test: unit e2e ## Run the unit tests, then the end-to-end tests

unit: ## Run the unit tests with the race detector
	CGO_ENABLED=1 go test -race ./...

e2e: ## Run the end-to-end tests; RUN=regexp picks some, KUBE_BIN=dir another Kubernetes
	go test -tags e2e -count=1 -timeout 90m -p 1 -parallel 8 -v -run '$(RUN)' ./test/e2e ./test/products

bursts: ## Send ten bursts of bad writes beside busy processors
	go test -tags e2e -count=1 -timeout 30m -v -run TestNoBadWriteOfABurstIsStored ./test/e2e -args -bursts=10

releases: ## Compare the verdict on many random upgrades with what Helm does; SEED sets the run
	go test -tags e2e -count=1 -timeout 60m -v -run TestTheVerdictAgreesWithHelm ./test/e2e -args -upgrades=60 -seed=$(or $(SEED),1)

pods: ## Test the chart's pods on a real node, which needs Linux and root; RUN=regexp picks some
	go test -tags pods -count=1 -timeout 60m -v -run '$(RUN)' ./test/pods

probes: ## Run real etcd, NATS and ZooKeeper on that node, under roles that ask them; RUN=name picks one
	go test -tags pods,probes -count=1 -timeout 60m -v -run 'TestAsking$(RUN)' ./test/pods

upgrade: ## Test an upgrade from each stored format, and that nothing is gone; SKIP=regexp leaves some out
	go test -tags upgrade -count=1 -timeout 60m -v -skip '$(SKIP)' ./test/upgrade

manual: ## Run the commands of the README and of the manual, in a copy of the working tree
	go test -tags manual -count=1 -timeout 60m -v ./test/manual

cluster: ## Start a fresh local cluster in the background; KEDA=0 leaves KEDA out
	@KEDA=$(KEDA) go run ./test/cmd/cluster up

cluster-down: ## Stop the local cluster and remove .local
	@go run ./test/cmd/cluster down

generate: ## Regenerate deep copies, CRDs, OpenAPI and the plain manifest
	go -C test/tools/generators build -o $(CURDIR)/bin/ tool
	bin/controller-gen object paths=./pkg/apis/... paths=./internal/model/records paths=./internal/model/ledger
	bin/controller-gen crd paths=./pkg/apis/plimsoll/... paths=./internal/model/records paths=./internal/model/ledger output:crd:dir=artifacts/chart/crd
	cp artifacts/chart/crd/plimsoll.io_* internal/plugin/lint/crd/
	bin/openapi-gen --output-dir internal/server/openapi --output-pkg $(MODULE)/internal/server/openapi --output-file zz_generated.openapi.go \
		--output-model-name-file zz_generated.model_name.go --report-filename /dev/null ./pkg/apis/autoscaling/v1alpha1
	$(HELM) template plimsoll artifacts/chart --namespace plimsoll-system --kube-version 1.37.0 > artifacts/manifest/plimsoll.yaml

lint: ## Run go vet and golangci-lint, which must be on PATH
	go vet -tags e2e,pods,probes,upgrade,soak,bench,monitoring,manual,release ./...
	golangci-lint run

monitoring: ## Test the alerts and the dashboard; promtool and prometheus must be on PATH
	go test -tags monitoring -count=1 -timeout 60m -v ./test/monitoring

soak: ## Run requests against faults, and check the history; SEED, REQUESTS and FAULTS set the run
	go test -tags soak -count=1 -timeout 180m -v ./test/soak -args -seed=$(or $(SEED),1) -requests=$(or $(REQUESTS),100000) -faults=$(or $(FAULTS),200)

bench: ## Measure latency and memory against the alternatives
	go test -tags bench -run '^$$' -bench '$(or $(RUN),.)' -benchtime 1x -timeout 120m ./test/bench ./internal/plugin/lint

fuzz: ## Fuzz the decision, the planner and the parsers, each for FUZZTIME
	go test -run '^$$' -fuzz FuzzDecide -fuzztime $(or $(FUZZTIME),30s) ./pkg/constraints
	go test -run '^$$' -fuzz FuzzSteps -fuzztime $(or $(FUZZTIME),30s) ./pkg/constraints
	go test -run '^$$' -fuzz FuzzParseConfirmations -fuzztime $(or $(FUZZTIME),30s) ./internal/model/workloads
	go test -run '^$$' -fuzz FuzzCounts -fuzztime $(or $(FUZZTIME),30s) ./internal/model/workloads
	go test -run '^$$' -fuzz FuzzPlan -fuzztime $(or $(FUZZTIME),30s) ./internal/model/planner
	go test -run '^$$' -fuzz FuzzRead -fuzztime $(or $(FUZZTIME),30s) ./internal/plugin/lint

image: ## Build the container image with Docker; IMAGE names it
	docker build --build-arg VERSION=$(VERSION) -t $(IMAGE) .

image-archive: ## Build the same image without Docker, into bin/image.tar; ARCH=amd64 leaves arm64 out
	go run ./test/cmd/image -tag '$(IMAGE)' -version '$(VERSION)' -arch '$(ARCH)'

release publish: export VERSION := $(VERSION)
release publish: export REGISTRY := $(REGISTRY)
release publish: export KEY := $(KEY)

release: ## Build a release into dist/; needs VERSION, and takes REGISTRY and a KEY of cosign's
	artifacts/release/build.sh

publish: ## Push and sign the image and the chart in dist/, with the same VERSION, REGISTRY and KEY
	artifacts/release/publish.sh

release-check: ## Release the last commit to a registry on loopback, and install it on the test node
	go test -tags release -count=1 -timeout 120m -v -run '$(RUN)' ./test/release
