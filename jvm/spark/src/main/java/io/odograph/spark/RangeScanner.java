package io.odograph.spark;

import io.odograph.codec.KeyRange;
import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.ResultScanner;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.filter.MultiRowRangeFilter;

/** Reads sorted key ranges within one region. A row that does not fit one reply comes in several results. */
final class RangeScanner implements Closeable {
  /** HBase's filter is meant for under 1,000 ranges. */
  private static final int RANGES_PER_SCAN = 512;

  private final Table table;
  private final List<KeyRange> ranges;
  private int started;
  private ResultScanner scanner;

  RangeScanner(Table table, List<KeyRange> ranges, KeyRange region) {
    this.table = table;
    this.ranges = ranges.stream().map(region::intersect).filter(range -> !range.isEmpty()).toList();
  }

  /** Returns the next result, or null at the end. */
  Result next() throws IOException {
    Result result = scanner == null ? null : scanner.next();
    while (result == null && started < ranges.size()) {
      close();
      List<KeyRange> some = ranges.subList(started, Math.min(started + RANGES_PER_SCAN, ranges.size()));
      started += some.size();
      scanner = table.getScanner(scanOf(some));
      result = scanner.next();
    }
    return result;
  }

  private static Scan scanOf(List<KeyRange> some) {
    // An offline scan must not push the online tiers' blocks out of the cache.
    Scan scan = new Scan().withStartRow(some.get(0).start()).withStopRow(some.get(some.size() - 1).stop())
        .setCacheBlocks(false).setAllowPartialResults(true);
    if (some.size() > 1) {
      List<MultiRowRangeFilter.RowRange> rows = new ArrayList<>();
      some.forEach(range -> rows.add(new MultiRowRangeFilter.RowRange(range.start(), true, range.stop(), false)));
      scan.setFilter(new MultiRowRangeFilter(rows));
    }
    return scan;
  }

  @Override
  public void close() {
    if (scanner != null) {
      scanner.close();
      scanner = null;
    }
  }
}
