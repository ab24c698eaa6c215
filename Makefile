.DEFAULT_GOAL := help

DATA_DIR ?= .berth
PORT ?= 8443
PACKAGES ?= ./...
# The gang scheduler is a module of its own, which ./... does not reach.
EVERYTHING = $(filter ./...,$(PACKAGES))
MINUTES ?= 10
ARCH ?= amd64
# The newest release of Kubernetes is the default in hack/tool.sh. The demo falls back on the newest that comes built.
VERSIONS ?= 1.33.4 1.34.3 1.35.4 1.36.3 1.37.2
PREBUILT_VERSION = 1.34.3
CORE_TESTS ?= ^Test(Install|Doctor|TheGuardChecks|Extender|StaticAndDynamicVolumes|RecordFollows|SchedulersFillNodes|BerthAcceptsWhatKubeSchedulerDoes$$)
CONTROL_PLANE = kubectl kube-apiserver kube-scheduler kube-controller-manager

.PHONY: help build install image run test test-cluster test-image test-versions test-peers soak race mutants lint
.PHONY: generate verify deploy test-node build-berth bench demo clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-15s%s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: build-berth ## Build bin/berth, bin/kubectl-berth and bin/berth-gang-scheduler
	go build -C gang-scheduler -ldflags "$$(hack/ldflags.sh)" -o ../bin/ ./cmd/...

build-berth:
	go build -ldflags "$$(hack/ldflags.sh)" -o bin/ ./cmd/...
	@ln -sf kubectl-berth bin/kubectl_complete-berth

install: ## Install the programs where go install puts them
	go install -ldflags "$$(hack/ldflags.sh)" ./cmd/...
	go install -C gang-scheduler -ldflags "$$(hack/ldflags.sh)" ./cmd/...
	@ln -sf kubectl-berth "$$(dirname "$$(go list -f '{{.Target}}' ./cmd/berth)")/kubectl_complete-berth"

image: ## Write bin/berth-image.tar, with no container engine (ARCH=arm64, PUSH=NAME)
	go run ./hack/image -arch "$(ARCH)" -push "$(PUSH)" -output bin/berth-image.tar

deploy: ## Push the image, install berth in kubectl's cluster and start auditing (IMAGE, WITH)
	@hack/deploy.sh "$(IMAGE)" $(WITH)

run: build-berth ## Start a standalone server and print what to try (DATA_DIR, PORT)
	@exec hack/run.sh "$(DATA_DIR)" "$(PORT)"

# "make lint" runs all of vet, so the tests leave out their share of it, which costs minutes from cold.
test: build ## Run every test that needs no Kubernetes control plane (PACKAGES, ARGS)
	@for program in kubectl promtool; do hack/tool.sh $$program >/dev/null || exit; done
	go test -vet=off -timeout 20m $(ARGS) $$(go list $(PACKAGES) | grep -v -e /test/cluster -e /test/node -e /test/peers)
	$(if $(EVERYTHING),go test -C gang-scheduler -vet=off -timeout 20m $(ARGS) ./...)

test-cluster: build ## Run the tests against a real control plane (ARGS)
	@for program in $(CONTROL_PLANE) kubemark helm bwrap promtool; do hack/tool.sh $$program >/dev/null || exit; done
	go test -vet=off -timeout 30m $(ARGS) ./test/cluster/...

test-image: ## Install from the image as "make image" builds it, and check that it is reproducible
	BERTH_RELEASE_IMAGE=1 go test -timeout 60m -count 1 -run '^(TestInstall|TestImage)' ./test/cluster

test-versions: build ## Run the core of the cluster tests on each release of Kubernetes that berth supports (VERSIONS)
	@for version in $(VERSIONS); do \
		echo "Kubernetes $$version"; export BERTH_KUBERNETES_VERSION=$$version; \
		for program in $(CONTROL_PLANE) helm bwrap promtool; do hack/tool.sh $$program >/dev/null || exit; done; \
		go test -vet=off -timeout 20m -count 1 -run '$(CORE_TESTS)' $(ARGS) ./test/cluster || failed="$$failed $$version"; \
	done; test -z "$$failed" || { echo "Failed on$$failed"; exit 1; }

test-node: build image ## Follow the manual on a real node, in a virtual machine; needs root (ARGS)
	@for program in $(CONTROL_PLANE) kubelet kube-proxy coredns helm; do hack/tool.sh $$program >/dev/null || exit; done
	@hack/guest.sh >/dev/null
	go test -vet=off -timeout 120m -count 1 -v -exec 'unshare --net' $(ARGS) ./test/node

test-peers: build ## Run berth with Volcano, Kueue, JobSet, LeaderWorkerSet and a model of YuniKorn (ARGS)
	@for program in kubectl kube-apiserver kube-scheduler vc-scheduler; do hack/tool.sh $$program >/dev/null || exit; done
	go test -vet=off -timeout 20m -count 1 $(ARGS) ./test/peers/...

soak: build ## Run the property tests, the fuzz targets and the faults for longer (MINUTES, SEED, ANSWERS)
	@hack/soak.sh "$(MINUTES)" "$(SEED)" "$(ANSWERS)"

race: ## Run "make test" and the run for cluster pods under the race detector, which also watches their servers
	$(MAKE) test ARGS="-race -timeout 60m $(ARGS)"
	go test -vet=off -race -timeout 60m ./test/cluster/robustness -long

mutants: ## Break berth on purpose, and see the robustness runs catch each breakage (ARGS=-help)
	@for program in kubectl kube-apiserver; do hack/tool.sh $$program >/dev/null || exit; done
	go run ./test/mutants $(ARGS)

# The linter's cache has paths, so another checkout's would defeat the exclusions that go by path.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/bin/lint-cache
lint: ## Run golangci-lint, which includes go vet (PACKAGES, ARGS)
	@linter=$$(hack/tool.sh golangci-lint) && "$$linter" run $(ARGS) $(PACKAGES) \
		$(if $(EVERYTHING),&& cd gang-scheduler && "$$linter" run $(ARGS) ./...)

generate: ## Regenerate the deep copies, protobuf, OpenAPI, the clients, the chart and the reference
	hack/update-codegen.sh
	hack/update-chart.sh
	go run ./hack/reference docs/reference

verify: ## Check that the generated code and go.mod are up to date
	hack/verify-codegen.sh
	hack/update-chart.sh --check
	go mod tidy -diff
	go mod tidy -C gang-scheduler -diff

bench: ## Measure berth beside kube-apiserver and bare etcd (ARGS=-help lists the options)
	go run ./test/bench $(ARGS)

demo: ## Race two stock kube-schedulers, without berth and with it
	@{ hack/tool.sh --at-hand kube-apiserver && hack/tool.sh --at-hand kube-scheduler; } >/dev/null 2>&1 || \
		export BERTH_KUBERNETES_VERSION=$${BERTH_KUBERNETES_VERSION:-$(PREBUILT_VERSION)}; \
		go run ./test/demo $(ARGS)

clean: ## Remove the built programs
	rm -rf bin
