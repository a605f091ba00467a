#!/usr/bin/env bash
# Injects each fault once on both stores, and then sabotages a store to see that the checks can fail.
set -euo pipefail
go run ./bench chaos --short

if report=$(go run ./bench chaos --only embedded --sabotage lose,duplicate,invent,shorten 2>&1); then
  printf '%s\nthe sabotage went unnoticed\n' "$report" >&2
  exit 1
fi
for offence in 'lost' 'duplicated' 'invented' 'missing from a read'; do
  if ! grep -q "promises were broken:.* [0-9][0-9]* $offence" <<<"$report"; then
    printf '%s\nafter the sabotage, nothing was reported as %s\n' "$report" "$offence" >&2
    exit 1
  fi
done
echo "each kind of sabotage was found"
