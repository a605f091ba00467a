<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.odograph</groupId>
    <artifactId>odograph-parent</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>odograph-local-kafka</artifactId>
  <packaging>pom</packaging>
  <description>The jars that kafka.sh runs as one broker.</description>

  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId>
      <artifactId>kafka_2.13</artifactId>
      <version>4.4.0</version>
    </dependency>
  </dependencies>
</project>
