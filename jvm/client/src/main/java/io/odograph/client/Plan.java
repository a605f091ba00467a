package io.odograph.client;

import java.util.List;

/** What a query would read. The tier is "small", "iterator" or "offline"; ranges holds the first 1,000. */
public record Plan(String tier, long estimate, String table, int rangeCount, List<KeyRange> ranges) {
  /** A range of row keys, in hexadecimal. */
  public record KeyRange(String start, String stop) {}
}
