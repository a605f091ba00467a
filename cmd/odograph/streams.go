package main

import (
	"github.com/spf13/pflag"

	"github.com/odograph/odograph/internal/kafka"
	"github.com/odograph/odograph/internal/server"
)

func streamsServeFlags(flags *pflag.FlagSet, config *server.Config) {
	k := &config.Streams.Kafka
	flags.StringSliceVar(&k.Brokers, "kafka", nil, "consume from these `BROKERS`, as host:port,host:port")
	flags.StringSliceVar(&k.PointTopics, "kafka-points", nil, "a `TOPIC` of points, or TOPIC=DATASET or TOPIC=TENANT/DATASET ("+kafka.DefaultPointsTopic+" if no topic is named)")
	flags.StringSliceVar(&k.OrderTopics, "kafka-orders", nil, "a `TOPIC` of order events, or TOPIC=TENANT ("+kafka.DefaultOrdersTopic+" if no topic is named)")
	flags.StringVar(&k.Group, "kafka-group", kafka.DefaultGroup, "the consumer group's `NAME`")
	flags.StringVar(&k.DeadLetterTopic, "kafka-dead-letters", kafka.DefaultDeadLetterTopic, "the `TOPIC` for refused messages")
	flags.BoolVar(&k.TLS, "kafka-tls", false, "connect to Kafka by TLS")
	flags.StringVar(&k.CAFile, "kafka-tls-ca", "", "trust the certificates in this PEM `FILE` instead of the system's")
	flags.StringVar(&k.CertFile, "kafka-tls-cert", "", "the PEM `FILE` with a client certificate")
	flags.StringVar(&k.KeyFile, "kafka-tls-key", "", "the PEM `FILE` with its key")
	flags.StringVar(&k.SASL, "kafka-sasl", "", "the SASL `MECHANISM`: plain, scram-sha-256 or scram-sha-512")
	flags.StringVar(&k.User, "kafka-user", "", "the SASL user's `NAME`")
	flags.StringVar(&k.Password, "kafka-password", "", "the SASL `PASSWORD`; safer as ODOGRAPH_KAFKA_PASSWORD")
}
