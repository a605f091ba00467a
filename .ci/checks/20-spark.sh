#!/usr/bin/env bash
# Tests and lints the Java codec and the Spark module.
set -euo pipefail
mvn -q -B -f jvm/pom.xml -pl codec,spark test checkstyle:check
