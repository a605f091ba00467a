package io.odograph.spark;

import io.odograph.codec.BlockDecoder;
import io.odograph.codec.BlockLabel;
import io.odograph.codec.Interval;
import io.odograph.codec.PointBatch;
import io.odograph.codec.Selection;
import java.io.Closeable;
import java.io.IOException;
import java.util.Arrays;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.Table;

/** Reads one day of a split, row by row. A point lives in one row, so dropping a row's repeats drops them all. */
final class PointReader implements Closeable {
  private final PointQuery query;
  private final Selection selection;
  private final BlockDecoder decoder = new BlockDecoder();
  private final Table table;
  private final RangeScanner rows;
  private CrowdedRow crowded;

  PointReader(PointQuery query, Split split, int day) throws IOException {
    this.query = query;
    selection = query.selection().during(Interval.ofDay(day));
    table = query.cluster().table(query.table());
    rows = new RangeScanner(table, query.narrow(split.ranges(), selection.span()), split.region().keys());
  }

  /** Adds the next few points, which may be none, to a batch. It returns false when there are no more. */
  boolean readInto(PointBatch batch) throws IOException {
    if (crowded != null && crowded.readInto(batch)) {
      return true;
    }
    Result row = rows.next();
    if (row == null) {
      return false;
    }
    byte[] key = row.getRow();
    if (crowded != null && Arrays.equals(key, crowded.key()) || !query.canMatch(key)) {
      return true;
    }
    // Pieces from two replies may lie on either side of a packing, and together miss points.
    if (row.mayHaveMoreCellsInRow() || CrowdedRow.points(row) > CrowdedRow.POINTS_AT_ONCE) {
      crowded = new CrowdedRow(table, key, query.buckets(), query.bucketOf(key), selection);
      return true;
    }
    int start = batch.size();
    for (Cell cell : row.rawCells()) {
      if (!BlockLabel.isGuard(cell.getQualifierArray(), cell.getQualifierOffset(), cell.getQualifierLength())) {
        decoder.append(batch, cell.getValueArray(), cell.getValueOffset(), cell.getValueLength(), selection);
      }
    }
    batch.dropRepeats(start);
    return true;
  }

  @Override
  public void close() throws IOException {
    rows.close();
    table.close();
  }
}
