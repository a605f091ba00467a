package io.odograph.client;

import com.fasterxml.jackson.annotation.JsonProperty;
import java.time.Instant;
import java.util.List;

/** A track cut into trips and stops, with the number of impossible jumps that were left out. Speeds are in km/h. */
public record Itinerary(List<Trip> trips, List<Stop> stops, int jumps) {
  public record Place(double lon, double lat) {}

  public record Trip(
      Instant start, Instant end, Place origin, Place destination,
      double metres, double seconds,
      @JsonProperty("mean_speed_kmh") double meanSpeed, @JsonProperty("max_speed_kmh") double maxSpeed, int points) {}

  public record Stop(Instant start, Instant end, double lon, double lat, double seconds, int points) {}
}
