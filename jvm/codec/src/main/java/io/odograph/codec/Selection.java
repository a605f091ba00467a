package io.odograph.codec;

import java.util.function.Predicate;

/**
 * Says which points of a block to keep. A null area or attrs keeps everything.
 *
 * @param attrs tests the canonical JSON object of a point's attributes
 */
public record Selection(Interval span, Area area, Predicate<byte[]> attrs) {
  public static final Selection EVERYTHING = new Selection(new Interval(Long.MIN_VALUE, Long.MAX_VALUE), null, null);

  /** A set of positions, in stored units. */
  public interface Area {
    boolean contains(int lon, int lat);
  }

  /** Returns this selection, narrowed in time. */
  public Selection during(Interval other) {
    return new Selection(span.intersect(other), area, attrs);
  }
}
