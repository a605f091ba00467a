#!/usr/bin/env bash
# Lints and type-checks the console's JavaScript, and runs its tests that need no browser.
set -euo pipefail
cd internal/console
npm run --silent lint
npm run --silent typecheck
npm test --silent
