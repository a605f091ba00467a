package io.odograph.codec;

/** A decoded list of byte strings that still points into its block. */
final class WordList {
  private static final int MAX_WORD_BYTES = 32 << 10;

  private byte[] data;
  private long[] ends = new long[0];
  private int size;
  private int prefixStart;
  private int prefixLength;
  private int restsStart;

  void read(BlockInput in, int maxWords) {
    data = in.data;
    size = in.count(maxWords);
    prefixLength = in.count(in.remaining());
    prefixStart = in.take(prefixLength);
    ends = in.column(ends, size);
    long end = 0;
    for (int i = 0; i < size; i++) {
      if (ends[i] < 0 || ends[i] > MAX_WORD_BYTES) {
        throw DamagedDataException.block();
      }
      end += ends[i];
      ends[i] = end;
    }
    restsStart = in.take(end);
    if ((long) size * prefixLength + end > BlockDecoder.MAX_TEXT_BYTES) {
      throw DamagedDataException.block();
    }
  }

  int size() {
    return size;
  }

  int length(int word) {
    return prefixLength + (int) ends[word] - start(word);
  }

  /** Copies a word into target, and returns where it ends there. */
  int copy(int word, byte[] target, int at) {
    System.arraycopy(data, prefixStart, target, at, prefixLength);
    System.arraycopy(data, restsStart + start(word), target, at + prefixLength, length(word) - prefixLength);
    return at + length(word);
  }

  private int start(int word) {
    return word == 0 ? 0 : (int) ends[word - 1];
  }
}
