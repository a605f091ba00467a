package io.odograph.client;

import java.time.Instant;
import java.util.List;
import java.util.Map;

/**
 * An order's state now: each field has its newest known value, or null.
 *
 * @param since in a person's history, when the order first named them
 * @param events newest first; empty in a history
 */
public record Order(
    String orderId, Instant time, String status, String eventType, String passengerId, String driverId, String city,
    String product, Map<String, Object> detail, Instant created, Instant since, List<OrderEvent> events) {

  public Order {
    events = events == null ? List.of() : List.copyOf(events);
  }

  /** Whose track of an order to read. */
  public enum Role { DRIVER, PASSENGER }
}
