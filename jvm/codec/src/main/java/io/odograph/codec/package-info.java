/**
 * Odograph's stored bytes, as docs/format.md describes them: blocks, row keys and qualifiers.
 *
 * <p>This is the Java twin of the Go package schema, and is tested against the same golden vectors.
 * It needs only the JDK, does no I/O, and knows nothing of HBase, Spark or HTTP.
 */
package io.odograph.codec;
