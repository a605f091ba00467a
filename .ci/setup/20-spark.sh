#!/usr/bin/env bash
# Installs Apache's Spark 3.5.6 as .local/spark and builds the job's jar.
set -euo pipefail
version=3.5.6
if [ ! -x .local/spark/bin/spark-submit ]; then
  python3 -m pip --version >/dev/null 2>&1 || { apt-get update -qq && apt-get install -y -qq python3-pip; }
  rm -rf .local/spark .local/pyspark
  python3 -m pip install --quiet --no-compile --no-cache-dir --target .local/pyspark "pyspark==$version"
  # The package is a whole Spark home; pip is only how Apache publishes it.
  mv .local/pyspark/pyspark .local/spark
  rm -rf .local/pyspark
  chmod +x .local/spark/bin/*
fi
make spark
