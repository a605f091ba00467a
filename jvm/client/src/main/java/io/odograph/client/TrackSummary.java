package io.odograph.client;

import java.time.Instant;

/** One id's presence in an area. */
public record TrackSummary(String id, Instant first, Instant last, long count) {}
