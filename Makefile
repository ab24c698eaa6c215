.DEFAULT_GOAL := help

DATA_DIR ?= .berth
PORT ?= 8443
PACKAGES ?= ./...
MINUTES ?= 10
ARCH ?= amd64
CORE_TESTS ?= ^Test(Install|Doctor|TheGuardChecks|Extender|StaticAndDynamicVolumes|RecordFollows|SchedulersFillNodes)

.PHONY: help build install image run test test-cluster test-image test-oldest soak race mutants lint generate verify
.PHONY: bench demo clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-14s%s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/berth and bin/kubectl-berth
	go build -ldflags "$$(hack/ldflags.sh)" -o bin/ ./cmd/...
	@ln -sf kubectl-berth bin/kubectl_complete-berth

install: ## Install both programs where go install puts them
	go install -ldflags "$$(hack/ldflags.sh)" ./cmd/...
	@ln -sf kubectl-berth "$$(dirname "$$(go list -f '{{.Target}}' ./cmd/berth)")/kubectl_complete-berth"

image: ## Write bin/berth-image.tar, with no container engine (ARCH=arm64, PUSH=NAME)
	go run ./hack/image -arch "$(ARCH)" -push "$(PUSH)" -output bin/berth-image.tar

run: build ## Start a standalone server and print what to try (DATA_DIR, PORT)
	@exec hack/run.sh "$(DATA_DIR)" "$(PORT)"

# "make lint" runs all of vet, so the tests leave out their share of it, which costs minutes from cold.
test: build ## Run every test that needs no Kubernetes control plane (PACKAGES, ARGS)
	@for program in kubectl promtool; do hack/tool.sh $$program >/dev/null || exit; done
	go test -vet=off -timeout 20m $(ARGS) $$(go list $(PACKAGES) | grep -v '/test/cluster')

test-cluster: build ## Run the tests against a real control plane (ARGS)
	@for program in kubectl kube-apiserver kube-scheduler kube-controller-manager helm bwrap promtool; do \
		hack/tool.sh $$program >/dev/null || exit; done
	go test -vet=off -timeout 20m $(ARGS) ./test/cluster/...

test-image: ## Install from the image as "make image" builds it, and check that it is reproducible
	BERTH_RELEASE_IMAGE=1 go test -timeout 60m -count 1 -run '^(TestInstall|TestImage)' ./test/cluster

test-oldest: ## Run the core of the cluster tests on the oldest Kubernetes that berth supports
	BERTH_KUBERNETES_VERSION=1.33.4 $(MAKE) test-cluster ARGS="-count 1 -run '$(CORE_TESTS)'"

soak: build ## Run the property tests, the fuzz targets and the faults for longer (MINUTES, SEED, ANSWERS)
	@hack/soak.sh "$(MINUTES)" "$(SEED)" "$(ANSWERS)"

race: ## Run "make test" and the run for real pods under the race detector, which also watches their servers
	$(MAKE) test ARGS="-race -timeout 60m $(ARGS)"
	go test -vet=off -race -timeout 60m ./test/cluster/robustness -long

mutants: ## Break berth on purpose, and see the robustness runs catch each breakage (ARGS=-help)
	@for program in kubectl kube-apiserver; do hack/tool.sh $$program >/dev/null || exit; done
	go run ./test/mutants $(ARGS)

lint: ## Run golangci-lint, which includes go vet (PACKAGES, ARGS)
	@linter=$$(hack/tool.sh golangci-lint) && "$$linter" run $(ARGS) $(PACKAGES)

generate: ## Regenerate the deep copies, the OpenAPI definitions, the clients and the chart
	hack/update-codegen.sh
	hack/update-chart.sh

verify: ## Check that the generated code and go.mod are up to date
	hack/verify-codegen.sh
	hack/update-chart.sh --check
	go mod tidy -diff

bench: ## Measure berth beside kube-apiserver and bare etcd (ARGS=-help lists the options)
	go run ./test/bench $(ARGS)

demo: ## Race two stock kube-schedulers, without berth and with it
	go run ./test/demo $(ARGS)

clean: ## Remove the built programs
	rm -rf bin
