package io.odograph.spark;

import io.odograph.codec.CanonicalJson;
import java.util.List;
import java.util.Map;

/** A stored order event: its time, and the members of its canonical JSON. */
record OrderEvent(long millis, Map<String, String> members) {
  /** The columns in their order. All but time are text. */
  static final List<String> COLUMNS =
      List.of("order_id", "time", "status", "event_type", "passenger_id", "driver_id", "city", "product", "detail");

  static boolean isOptional(String column) {
    return !List.of("order_id", "time", "status", "detail").contains(column);
  }

  static OrderEvent parse(long millis, byte[] canonical) {
    return new OrderEvent(millis, CanonicalJson.members(canonical));
  }

  /** Returns a text column, null if the event lacks it. The detail is always a JSON object. */
  String text(String column) {
    String json = members.get('"' + column + '"');
    if (column.equals("detail")) {
      return json == null ? "{}" : json;
    }
    return json == null ? null : CanonicalJson.unquote(json);
  }
}
