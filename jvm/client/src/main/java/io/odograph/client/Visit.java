package io.odograph.client;

import java.time.Instant;

/** One stay of an id in an area. left is null if no point outside followed it. */
public record Visit(String id, Instant entered, Instant lastSeen, Instant left, double seconds, int points) {}
