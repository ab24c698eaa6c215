.DEFAULT_GOAL := help

DATA_DIR ?= .berth
PORT ?= 8443
PACKAGES ?= ./...
MINUTES ?= 10

.PHONY: help build install run test test-cluster soak lint generate verify bench demo clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-14s%s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/berth and bin/kubectl-berth
	go build -ldflags "$$(hack/ldflags.sh)" -o bin/ ./cmd/...
	@ln -sf kubectl-berth bin/kubectl_complete-berth

install: ## Install both programs where go install puts them
	go install -ldflags "$$(hack/ldflags.sh)" ./cmd/...
	@ln -sf kubectl-berth "$$(dirname "$$(go list -f '{{.Target}}' ./cmd/berth)")/kubectl_complete-berth"

run: build ## Start a standalone server and print what to try (DATA_DIR, PORT)
	@exec hack/run.sh "$(DATA_DIR)" "$(PORT)"

test: build ## Run every test that needs no Kubernetes control plane (PACKAGES, ARGS)
	@hack/tool.sh kubectl >/dev/null
	go test -timeout 20m $(ARGS) $$(go list $(PACKAGES) | grep -v '/test/cluster')

test-cluster: build ## Run the tests against a real control plane (ARGS)
	@for program in kubectl kube-apiserver kube-scheduler kube-controller-manager; do \
		hack/tool.sh $$program >/dev/null || exit; done
	go test -timeout 20m $(ARGS) ./test/cluster/...

soak: build ## Run the property tests, the fuzz targets and the faults for longer (MINUTES, SEED)
	@hack/soak.sh "$(MINUTES)" "$(SEED)"

lint: ## Run golangci-lint, which includes go vet (PACKAGES, ARGS)
	@linter=$$(hack/tool.sh golangci-lint) && "$$linter" run $(ARGS) $(PACKAGES)

generate: ## Regenerate the deep copies, the OpenAPI definitions and the clients
	hack/update-codegen.sh

verify: ## Check that the generated code and go.mod are up to date
	hack/verify-codegen.sh
	go mod tidy -diff

bench: ## Measure berth beside kube-apiserver and bare etcd (ARGS=-help lists the options)
	go run ./test/bench $(ARGS)

demo: ## Race two stock kube-schedulers, without berth and with it
	go run ./test/demo $(ARGS)

clean: ## Remove the built programs
	rm -rf bin
