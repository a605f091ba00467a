package io.odograph.codec;

import java.io.Serializable;

/** The milliseconds t since 1970 with from &lt;= t &lt; to. */
public record Interval(long from, long to) implements Serializable {
  public static final long DAY_MILLIS = 24 * 60 * 60 * 1000;
  /** Up to the year 10000, which holds every record. */
  public static final Interval ALL_TIME = new Interval(0, 253402300800000L);

  /** Returns a UTC day, counted from 1970-01-01. */
  public static Interval ofDay(long day) {
    return new Interval(day * DAY_MILLIS, (day + 1) * DAY_MILLIS);
  }

  public boolean contains(long millis) {
    return from <= millis && millis < to;
  }

  public boolean isEmpty() {
    return from >= to;
  }

  public Interval intersect(Interval other) {
    return new Interval(Math.max(from, other.from), Math.min(to, other.to));
  }

  /** Returns what a retention floor leaves of this interval. */
  public Interval notBefore(long floor) {
    return new Interval(Math.max(from, floor), to);
  }
}
