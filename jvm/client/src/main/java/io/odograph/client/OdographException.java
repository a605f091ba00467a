package io.odograph.client;

import java.time.Duration;
import java.util.List;

/** A call that failed. The subclasses say whose move it is. */
public class OdographException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private final int status;

  OdographException(int status, String message, Throwable cause) {
    super(message, cause);
    this.status = status;
  }

  /** Returns the HTTP status, or 0 if the failure is not a reply of the server's. */
  public int status() {
    return status;
  }

  static OdographException of(int status, String detail, List<RecordError> records, Duration retryAfter) {
    return switch (status) {
      case 400, 413, 415 -> new Invalid(status, detail, records);
      case 401, 403 -> new Denied(status, detail);
      case 404 -> new NotFound(detail);
      case 409 -> new Conflict(detail);
      case 422 -> new Unanswerable(detail);
      case 429 -> new RateLimited(detail, retryAfter);
      case 502, 503, 504 -> new Unavailable(status, detail, retryAfter, null);
      default -> new OdographException(status, detail, null);
    };
  }

  /** Why one record of a write was refused; index is its place in the write, from 0. */
  public record RecordError(int index, String field, String detail) {}

  /** The request is wrong. Of a write, nothing was stored. */
  public static final class Invalid extends OdographException {
    private static final long serialVersionUID = 1L;

    private final transient List<RecordError> records;

    Invalid(int status, String detail, List<RecordError> records) {
      super(status, detail, null);
      this.records = records == null ? List.of() : List.copyOf(records);
    }

    /** Returns the first bad records of a write. */
    public List<RecordError> records() {
      return records;
    }
  }

  /** The key is missing or bad (401), or its role is too low (403). */
  public static final class Denied extends OdographException {
    private static final long serialVersionUID = 1L;

    Denied(int status, String detail) {
      super(status, detail, null);
    }
  }

  /** There is no such record. */
  public static final class NotFound extends OdographException {
    private static final long serialVersionUID = 1L;

    NotFound(String detail) {
      super(404, detail, null);
    }
  }

  /** The record's state does not allow it. */
  public static final class Conflict extends OdographException {
    private static final long serialVersionUID = 1L;

    Conflict(String detail) {
      super(409, detail, null);
    }
  }

  /** A good request that cannot be answered as asked, such as too many points for the small tier. */
  public static final class Unanswerable extends OdographException {
    private static final long serialVersionUID = 1L;

    Unanswerable(String detail) {
      super(422, detail, null);
    }
  }

  /** The server is busy, its store is down, or no reply came. A write may have been applied, and can be repeated. */
  public static class Unavailable extends OdographException {
    private static final long serialVersionUID = 1L;

    private final Duration retryAfter;

    Unavailable(int status, String detail, Duration retryAfter, Throwable cause) {
      super(status, detail, cause);
      this.retryAfter = retryAfter;
    }

    /** Returns how long the server asked the caller to wait. */
    public Duration retryAfter() {
      return retryAfter;
    }
  }

  /** The tenant is past its rate limit. */
  public static final class RateLimited extends Unavailable {
    private static final long serialVersionUID = 1L;

    RateLimited(String detail, Duration retryAfter) {
      super(429, detail, retryAfter, null);
    }
  }
}
