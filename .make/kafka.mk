.PHONY: kafka

kafka: ## Run a real Kafka at 127.0.0.1:9092 until Ctrl-C (needs JDK 17 and Maven)
	@jvm/kafka/kafka.sh run
