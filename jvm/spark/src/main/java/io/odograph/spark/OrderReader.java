package io.odograph.spark;

import io.odograph.codec.Interval;
import io.odograph.codec.Keys;
import java.io.Closeable;
import java.io.IOException;
import org.apache.hadoop.hbase.CellUtil;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.Table;

/** Reads a split's order events. Each is one cell named by its content, so there are no repeats to drop. */
final class OrderReader implements Closeable {
  private final Interval span;
  private final Table table;
  private final RangeScanner rows;
  private Result row = Result.EMPTY_RESULT;
  private int cell;
  private long millis;

  OrderReader(OrderQuery query, Split split) throws IOException {
    span = query.span();
    table = query.cluster().table(query.table());
    rows = new RangeScanner(table, split.ranges(), split.region().keys());
  }

  /** Moves to the next event, and returns false if there is none. */
  boolean advance() throws IOException {
    cell++;
    while (row != null && (cell >= row.size() || !span.contains(millis))) {
      row = rows.next();
      cell = 0;
      millis = row == null ? 0 : Keys.newestFirstTime(row.getRow());
    }
    return row != null;
  }

  long millis() {
    return millis;
  }

  /** Returns the event's canonical JSON. */
  byte[] json() {
    return CellUtil.cloneValue(row.rawCells()[cell]);
  }

  @Override
  public void close() throws IOException {
    rows.close();
    table.close();
  }
}
