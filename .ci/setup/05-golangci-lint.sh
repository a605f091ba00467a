#!/usr/bin/env bash
# Installs golangci-lint as .local/bin/golangci-lint: conda-forge's build where micromamba is there, else from source.
set -euo pipefail
version=2.12.2
[ -x .local/bin/golangci-lint ] && exit
mkdir -p .local/bin
if command -v micromamba >/dev/null; then
  micromamba create --yes --quiet --prefix "$PWD/.local/lint" --channel conda-forge --no-deps "golangci-lint=$version"
  ln -sf ../lint/bin/golangci-lint .local/bin/
else
  GOBIN=$PWD/.local/bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$version"
fi
