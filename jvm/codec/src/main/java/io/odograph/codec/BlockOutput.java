package io.odograph.codec;

import static io.odograph.codec.BlockInput.DELTA_GROUP;

import java.util.Arrays;

/** Appends the fields that {@link BlockInput} reads. */
final class BlockOutput {
  private byte[] data = new byte[256];
  private int size;

  byte[] toBytes() {
    return Arrays.copyOf(data, size);
  }

  void add(int oneByte) {
    reserve(1);
    data[size++] = (byte) oneByte;
  }

  void add(byte[] source, int from, int to) {
    reserve(to - from);
    System.arraycopy(source, from, data, size, to - from);
    size += to - from;
  }

  private void reserve(int bytes) {
    if (size + bytes > data.length) {
      data = Arrays.copyOf(data, 2 * (size + bytes));
    }
  }

  void uvarint(long value) {
    long rest = value;
    for (; (rest & ~0x7FL) != 0; rest >>>= 7) {
      add((int) rest | 0x80);
    }
    add((int) rest);
  }

  /** Encodes one or more values, in whichever of the two forms is shorter. */
  void column(long[] values) {
    long low = values[0];
    long high = values[0];
    long step = 0;
    boolean rising = true;
    for (int i = 1; i < values.length; i++) {
      low = Math.min(low, values[i]);
      high = Math.max(high, values[i]);
      rising &= values[i] >= values[i - 1];
      step = gcd(Math.abs(values[i] - values[i - 1]), step);
    }
    if (low == high) {
      add(0);
      uvarint(zigzag(low));
      return;
    }
    long[] offsets = new long[values.length];
    long[] deltas = new long[values.length];
    for (int i = 0; i < values.length; i++) {
      offsets[i] = (values[i] - low) / step;
      long delta = offsets[i] - offsets[Math.max(i - 1, 0)];
      deltas[i] = rising ? delta : zigzag(delta);
    }
    int width = widthOf(offsets, 0, offsets.length);
    if (groupedBytes(deltas) >= packedBytes(offsets.length, width)) {
      header(width, low, step);
      pack(offsets, 0, offsets.length, width);
      return;
    }
    header(rising ? BlockInput.RISING_DELTAS : BlockInput.SIGNED_DELTAS, values[0], step);
    for (int start = 0; start < deltas.length; start += DELTA_GROUP) {
      int end = Math.min(start + DELTA_GROUP, deltas.length);
      int groupWidth = widthOf(deltas, start, end);
      add(groupWidth);
      pack(deltas, start, end, groupWidth);
    }
  }

  private void header(int mode, long base, long step) {
    add(mode);
    uvarint(zigzag(base));
    uvarint(step);
  }

  private void pack(long[] values, int from, int to, int width) {
    long pending = 0;
    int filled = 0;
    for (int i = from; i < to; i++) {
      pending |= values[i] << filled;
      for (filled += width; filled >= 8; filled -= 8) {
        add((int) pending);
        pending >>>= 8;
      }
    }
    if (filled > 0) {
      add((int) pending);
    }
  }

  private static int groupedBytes(long[] deltas) {
    int total = 0;
    for (int start = 0; start < deltas.length; start += DELTA_GROUP) {
      int end = Math.min(start + DELTA_GROUP, deltas.length);
      total += 1 + packedBytes(end - start, widthOf(deltas, start, end));
    }
    return total;
  }

  private static int widthOf(long[] values, int from, int to) {
    long all = 0;
    for (int i = from; i < to; i++) {
      all |= values[i];
    }
    return Long.SIZE - Long.numberOfLeadingZeros(all);
  }

  private static int packedBytes(int count, int width) {
    return (count * width + 7) / 8;
  }

  private static long zigzag(long value) {
    return value << 1 ^ value >> 63;
  }

  private static long gcd(long a, long b) {
    return b == 0 ? a : gcd(b, a % b);
  }
}
