.PHONY: spark

spark: ## Build bin/odograph-spark.jar, the Spark jobs and data source (needs JDK 17 and Maven)
	mvn -q -B -f jvm/pom.xml -pl spark -am -DskipTests package
	install -D -m 644 jvm/spark/target/odograph-spark.jar bin/odograph-spark.jar
