package io.odograph.codec;

/** Thrown for bytes that are not a whole, valid block, key or qualifier. */
public final class DamagedDataException extends RuntimeException {
  private static final long serialVersionUID = 1;

  public DamagedDataException(String message) {
    super(message);
  }

  static DamagedDataException block() {
    return new DamagedDataException("damaged block");
  }
}
