package io.odograph.spark;

import io.odograph.codec.KeyRange;
import java.util.List;
import org.apache.spark.sql.connector.read.InputPartition;

/**
 * One task's share of a read: the ranges that reach into one region.
 *
 * @param ranges sorted, and not yet cut at the region's edges
 * @param days for points, the UTC days to read, counted from 1970-01-01
 */
record Split(Cluster.Region region, List<KeyRange> ranges, List<Integer> days) implements InputPartition {
  /** Returns a split for each region that a range reaches into. */
  static List<Split> byRegion(List<Cluster.Region> regions, List<KeyRange> ranges, List<Integer> days) {
    return regions.stream()
        .map(region -> new Split(region,
            ranges.stream().filter(keys -> !keys.intersect(region.keys()).isEmpty()).sorted().toList(), days))
        .filter(split -> !split.ranges.isEmpty()).toList();
  }

  @Override
  public String[] preferredLocations() {
    return region.host().isEmpty() ? new String[0] : new String[] {region.host()};
  }
}
