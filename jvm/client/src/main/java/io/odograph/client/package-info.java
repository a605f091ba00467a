/** The Java client of Odograph's HTTP API. Start from {@link io.odograph.client.OdographClient}. */
package io.odograph.client;
