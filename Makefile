export CGO_ENABLED = 0

.DEFAULT_GOAL := build
.PHONY: build demo test integration lint bench

build: ## Build bin/odograph
	go build -o bin/odograph ./cmd/odograph

demo: build ## Run a server with a simulated city
	bin/odograph demo

test: ## Run the tests that need only Go
	go test ./...

lint: ## Run golangci-lint
	golangci-lint run

include .make/*.mk
