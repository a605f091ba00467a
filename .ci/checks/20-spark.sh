#!/usr/bin/env bash
# Tests and lints the Java codec and the Spark module, and lints the Java outside the modules.
set -euo pipefail
mvn -q -B -f jvm/pom.xml -pl codec,spark test checkstyle:check
mvn -q -B -N -f jvm/pom.xml checkstyle:check
