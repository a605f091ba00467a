.PHONY: hbase hbase-stop

hbase: ## Start a real HBase at hbase://localhost:2181 (needs JDK 17 and Maven)
	@jvm/hbase/hbase.sh start

hbase-stop: ## Stop it; its data stays in .local/hbase
	@jvm/hbase/hbase.sh stop
