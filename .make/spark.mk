.PHONY: spark

spark: bin/odograph-spark.jar ## Build bin/odograph-spark.jar, the Spark jobs and data source (needs JDK 17 and Maven)

# The last jar is removed first, or Maven would take it for the module's own classes and bundle it again.
bin/odograph-spark.jar: jvm/pom.xml jvm/codec/pom.xml jvm/spark/pom.xml $(shell find jvm/codec/src/main jvm/spark/src/main)
	rm -f jvm/spark/target/odograph-spark.jar
	mvn -q -B -f jvm/pom.xml -pl spark -am -DskipTests package
	install -D -m 644 jvm/spark/target/odograph-spark.jar $@
