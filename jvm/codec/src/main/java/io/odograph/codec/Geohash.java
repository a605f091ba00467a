package io.odograph.codec;

/** A geohash cell, worked out in whole numbers so that its edges fall in the same place as in Go. */
public record Geohash(long bits, int precision) {
  /** How many cells of the next precision a cell holds. */
  public static final int CHILDREN = 32;

  private static final String ALPHABET = "0123456789bcdefghjkmnpqrstuvwxyz";
  private static final int CHAR_BITS = 5;
  private static final int MAX_PRECISION = 12;
  private static final int AXIS_BITS = MAX_PRECISION * CHAR_BITS / 2;

  /** Returns the cell of a stored position. */
  public static Geohash of(int lon, int lat, int precision) {
    long column = axisIndex(lon, Rect.MAX_LON);
    long row = axisIndex(lat, Rect.MAX_LAT);
    long bits = 0;
    for (int bit = AXIS_BITS - 1; bit >= 0; bit--) {
      bits = bits << 2 | (column >> bit & 1) << 1 | row >> bit & 1;
    }
    return new Geohash(bits >> CHAR_BITS * (MAX_PRECISION - precision), precision);
  }

  private static long axisIndex(long units, long limit) {
    return Math.min(((units + limit) << AXIS_BITS) / (2 * limit), (1L << AXIS_BITS) - 1);
  }

  public static Geohash parse(String hash) {
    Geohash cell = new Geohash(0, 0);
    for (char c : hash.toCharArray()) {
      if (ALPHABET.indexOf(c) < 0 || cell.precision == MAX_PRECISION) {
        throw new DamagedDataException(hash + " is not a geohash");
      }
      cell = cell.child(ALPHABET.indexOf(c));
    }
    return cell;
  }

  public Geohash child(int digit) {
    return new Geohash(bits << CHAR_BITS | digit, precision + 1);
  }

  /** Returns exactly the stored positions whose cell this is. */
  public Rect rect() {
    int total = precision * CHAR_BITS;
    long[] axes = new long[2];
    for (int i = 0; i < total; i++) {
      axes[i % 2] = axes[i % 2] << 1 | bits >> (total - 1 - i) & 1;
    }
    int lonBits = (total + 1) / 2;
    int latBits = total / 2;
    return new Rect(first(axes[0], lonBits, Rect.MAX_LON), first(axes[1], latBits, Rect.MAX_LAT),
        last(axes[0], lonBits, Rect.MAX_LON), last(axes[1], latBits, Rect.MAX_LAT));
  }

  private static long first(long index, int axisBits, long limit) {
    return ((index * 2 * limit + (1L << axisBits) - 1) >> axisBits) - limit;
  }

  private static long last(long index, int axisBits, long limit) {
    return index + 1 == 1L << axisBits ? limit : first(index + 1, axisBits, limit) - 1;
  }

  @Override
  public String toString() {
    StringBuilder hash = new StringBuilder();
    for (int i = precision - 1; i >= 0; i--) {
      hash.append(ALPHABET.charAt((int) (bits >> CHAR_BITS * i) & (CHILDREN - 1)));
    }
    return hash.toString();
  }
}
