#!/usr/bin/env bash
# Fetches Phoenix's jars. Its test starts an HBase of its own with them.
set -euo pipefail
jvm/phoenix/phoenix.sh classpath >/dev/null
