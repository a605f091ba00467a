/**
 * Spark jobs over Odograph's HBase tables, and the data source "odograph".
 *
 * <p>Everything here reads HBase directly and never writes to it; no data passes through a server.
 * Key and block bytes are left to io.odograph.codec.
 */
package io.odograph.spark;
