#!/usr/bin/env bash
# Checks the alert rules with Prometheus's own tool, and that the code defines each metric that they name.
set -euo pipefail
promtool=.local/prometheus/usr/bin/promtool
if [ ! -x "$promtool" ]; then
  # Unpacked rather than installed, which would start a Prometheus.
  mkdir -p .local/prometheus
  (cd .local/prometheus && { apt-get download -qq prometheus || { apt-get update -qq && apt-get download -qq prometheus; }; } && dpkg-deb -x prometheus_*.deb .)
fi
"$promtool" check rules deploy/alerts.yml

for metric in $(grep -o 'odograph_[a-z_]*' deploy/alerts.yml | sort -u); do
  # The packer and the trigger add their prefix to the names.
  short=${metric#odograph_pack_}
  git grep -qE "\"($metric|${short#odograph_task_})\"" -- 'internal/*.go' ':!*_test.go' || { echo "no metric $metric" >&2; exit 1; }
done
