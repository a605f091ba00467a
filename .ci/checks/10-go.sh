#!/usr/bin/env bash
# Lints all the Go code, tests too, and checks that go.mod lists just what it uses.
set -euo pipefail
make lint
go mod tidy -diff
