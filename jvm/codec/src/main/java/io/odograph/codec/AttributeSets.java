package io.odograph.codec;

import java.util.Arrays;

/** Puts a block's attribute sets back together from their columns, each as a JSON object. */
final class AttributeSets {
  private final WordList values = new WordList();
  private long[] holders = new long[0];
  private long[] choices = new long[0];
  private int[] ends = new int[0];
  private byte[] text = new byte[0];
  private int size;

  /** Goes over the columns twice: to size each set, and then to fill it. */
  void read(BlockInput in, int maxSets) {
    size = in.count(maxSets);
    int keys = in.count(in.remaining());
    if (ends.length < size) {
      ends = new int[size];
    }
    Arrays.fill(ends, 0, size, 0);
    members(in.copy(), keys, false);
    int total = 0;
    for (int set = 0; set < size; set++) {
      int start = total;
      total += Math.max(ends[set], 1) + 1;
      ends[set] = start;
    }
    if (text.length < total) {
      text = new byte[total];
    }
    members(in, keys, true);
    for (int set = 0; set < size; set++) {
      // Every member was written after a comma; the first one's becomes the opening brace.
      text[start(set)] = '{';
      ends[set] = Math.max(ends[set], start(set) + 1);
      text[ends[set]++] = '}';
    }
  }

  private void members(BlockInput in, int keys, boolean fill) {
    long total = 0;
    for (int key = 0; key < keys; key++) {
      int keyLength = in.count(in.remaining());
      int keyStart = in.take(keyLength);
      values.read(in, size);
      int count = in.count(size);
      if (count < values.size()) {
        throw DamagedDataException.block();
      }
      if (count < size) {
        holders = in.column(holders, count);
      }
      choices = in.column(choices, count);
      for (int i = 0; i < count; i++) {
        int set = BlockDecoder.index(count < size ? holders[i] : i, size);
        int choice = BlockDecoder.index(choices[i], values.size());
        int length = keyLength + values.length(choice) + 2;
        total += length;
        if (total > BlockDecoder.MAX_TEXT_BYTES) {
          throw DamagedDataException.block();
        }
        if (fill) {
          text[ends[set]] = ',';
          System.arraycopy(in.data, keyStart, text, ends[set] + 1, keyLength);
          text[ends[set] + 1 + keyLength] = ':';
          values.copy(choice, text, ends[set] + 2 + keyLength);
        }
        ends[set] += length;
      }
    }
  }

  int size() {
    return size;
  }

  byte[] text() {
    return text;
  }

  int start(int set) {
    return set == 0 ? 0 : ends[set - 1];
  }

  int end(int set) {
    return ends[set];
  }
}
