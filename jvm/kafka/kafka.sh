#!/usr/bin/env bash
# Runs one real Kafka broker on loopback, in the foreground.
#
#   kafka.sh run        become the broker; it is ready when its port answers
#   kafka.sh classpath  print the jars
#
# KAFKA_DIR              its data                       (.local/kafka)
# KAFKA_PORT             the port for clients           (9092)
# KAFKA_CONTROLLER_PORT  the port that it uses itself   (9093)
# KAFKA_EXTRA_SETTINGS   name=value lines that override server.properties
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
state=$(cd "$here/../.." && pwd)/.local
jars=$state/kafka-classpath
dir=${KAFKA_DIR:-$state/kafka}
port=${KAFKA_PORT:-9092}
controller=${KAFKA_CONTROLLER_PORT:-9093}

prepare() {
  if [ ! "$jars" -nt "$here/pom.xml" ]; then
    mkdir -p "$state"
    echo "Resolving Kafka's jars with Maven" >&2
    mvn -B -q -f "$here/pom.xml" dependency:build-classpath -Dmdep.outputFile="$jars.$$" >&2
    mv "$jars.$$" "$jars"
  fi
}

run() {
  mkdir -p "$dir"
  cat >"$dir/server.properties" <<SETTINGS
process.roles=broker,controller
node.id=1
controller.quorum.voters=1@127.0.0.1:$controller
controller.listener.names=CONTROLLER
listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL
listeners=PLAINTEXT://127.0.0.1:$port,CONTROLLER://127.0.0.1:$controller
log.dirs=$dir/data
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
group.initial.rebalance.delay.ms=0
${KAFKA_EXTRA_SETTINGS:-}
SETTINGS
  local java=(java -Xmx1g -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Djava.net.preferIPv4Stack=true -cp "$(cat "$jars")")
  if [ ! -f "$dir/data/meta.properties" ]; then
    # Any 16 bytes in base64 will do as the id of a cluster that meets no other.
    "${java[@]}" kafka.tools.StorageTool format --cluster-id b2RvZ3JhcGgta2Fma2EtMQ --config "$dir/server.properties"
  fi
  echo "Kafka is starting at 127.0.0.1:$port"
  exec "${java[@]}" kafka.Kafka "$dir/server.properties"
}

case ${1:-} in
run) prepare; run ;;
classpath) prepare; cat "$jars" ;;
*) echo "usage: kafka.sh run|classpath" >&2 && exit 1 ;;
esac
