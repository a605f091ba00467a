package io.odograph.codec;

import java.io.Serializable;
import java.util.Arrays;
import java.util.HexFormat;

/** The row keys k with start &lt;= k &lt; stop. An empty stop is the end of the table. */
public record KeyRange(byte[] start, byte[] stop) implements Serializable, Comparable<KeyRange> {
  public static KeyRange wholeTable() {
    return new KeyRange(new byte[0], new byte[0]);
  }

  public boolean isEmpty() {
    return stop.length > 0 && Arrays.compareUnsigned(start, stop) >= 0;
  }

  public KeyRange intersect(KeyRange other) {
    boolean endsFirst = other.stop.length == 0 || stop.length > 0 && Arrays.compareUnsigned(stop, other.stop) < 0;
    return new KeyRange(compareTo(other) > 0 ? start : other.start, endsFirst ? stop : other.stop);
  }

  /** Orders ranges by their starts. */
  @Override
  public int compareTo(KeyRange other) {
    return Arrays.compareUnsigned(start, other.start);
  }

  @Override
  public String toString() {
    return HexFormat.of().formatHex(start) + ".." + HexFormat.of().formatHex(stop);
  }
}
