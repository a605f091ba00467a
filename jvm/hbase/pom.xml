<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.odograph</groupId>
    <artifactId>odograph-parent</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>odograph-local-hbase</artifactId>
  <packaging>pom</packaging>
  <description>The jars that hbase.sh runs as a cluster on one machine.</description>

  <properties>
    <hbase.version>2.6.1</hbase.version>
  </properties>

  <dependencies>
    <dependency>
      <groupId>org.apache.hbase</groupId>
      <artifactId>hbase-server</artifactId>
      <version>${hbase.version}-hadoop3</version>
    </dependency>
    <dependency>
      <groupId>org.apache.hbase</groupId>
      <artifactId>hbase-rsgroup</artifactId>
      <version>${hbase.version}-hadoop3</version>
    </dependency>
    <dependency>
      <groupId>org.apache.hbase</groupId>
      <artifactId>hbase-compression-zstd</artifactId>
      <version>${hbase.version}</version>
    </dependency>
  </dependencies>

  <build>
    <!-- For checkstyle; hbase.sh compiles the one class itself. -->
    <sourceDirectory>${project.basedir}</sourceDirectory>
  </build>
</project>
