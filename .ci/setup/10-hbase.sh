#!/usr/bin/env bash
# Starts the HBase that the integration tests share, at hbase://localhost:2181.
set -euo pipefail
command -v ps >/dev/null || { apt-get update -qq && apt-get install -y -qq procps; }
jvm/hbase/hbase.sh start
