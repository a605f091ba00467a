package io.odograph.client;

import java.time.Instant;
import java.util.Map;

/** One step in an order's life. Only the order's id, the time and the status are required; the rest may be null. */
public record OrderEvent(
    String orderId, Instant time, String status, String eventType, String passengerId, String driverId,
    String city, String product, Map<String, Object> detail) {

  public static OrderEvent of(String orderId, Instant time, String status) {
    return new OrderEvent(orderId, time, status, null, null, null, null, null, null);
  }

  public OrderEvent withEventType(String value) {
    return new OrderEvent(orderId, time, status, value, passengerId, driverId, city, product, detail);
  }

  public OrderEvent withPassenger(String id) {
    return new OrderEvent(orderId, time, status, eventType, id, driverId, city, product, detail);
  }

  public OrderEvent withDriver(String id) {
    return new OrderEvent(orderId, time, status, eventType, passengerId, id, city, product, detail);
  }

  public OrderEvent withCity(String value) {
    return new OrderEvent(orderId, time, status, eventType, passengerId, driverId, value, product, detail);
  }

  public OrderEvent withProduct(String value) {
    return new OrderEvent(orderId, time, status, eventType, passengerId, driverId, city, value, detail);
  }

  public OrderEvent withDetail(Map<String, Object> value) {
    return new OrderEvent(orderId, time, status, eventType, passengerId, driverId, city, product, value);
  }
}
