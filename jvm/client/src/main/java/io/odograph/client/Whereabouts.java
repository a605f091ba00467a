package io.odograph.client;

/** Where an id was at a time, and the stored points on either side of it. */
public record Whereabouts(Point point, Point before, Point after) {}
