#!/usr/bin/env bash
# Installs moto, which stands in for S3 and SQS, and Hadoop's S3 connector, with which Spark reaches it.
set -euo pipefail
if [ ! -x .local/moto/bin/moto_server ]; then
  python3 -c 'import ensurepip' 2>/dev/null || { apt-get update -qq && apt-get install -y -qq python3-venv; }
  python3 -m venv --clear .local/moto
  .local/moto/bin/pip install --quiet --no-compile --no-cache-dir 'moto[server]==5.1.22'
fi
# The versions are those that Spark 3.5's Hadoop was built with.
for artifact in org.apache.hadoop:hadoop-aws:3.3.4 com.amazonaws:aws-java-sdk-bundle:1.12.262; do
  IFS=: read -r _ name version <<<"$artifact"
  if [ ! -f ".local/s3a/$name-$version.jar" ]; then
    mvn -q -B -N -f jvm/pom.xml dependency:copy -Dartifact="$artifact" -DoutputDirectory="$PWD/.local/s3a"
  fi
done
