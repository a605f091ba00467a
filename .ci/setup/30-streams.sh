#!/usr/bin/env bash
# Fetches Redis and Kafka. The tests start their own, on free ports.
set -euo pipefail
command -v redis-server >/dev/null || { apt-get update -qq && apt-get install -y -qq redis-server; }
jvm/kafka/kafka.sh classpath >/dev/null
