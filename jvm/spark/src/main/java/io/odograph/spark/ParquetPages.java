package io.odograph.spark;

import io.odograph.codec.Dictionary;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.apache.parquet.bytes.BytesInput;
import org.apache.parquet.column.Encoding;
import org.apache.parquet.column.page.DictionaryPage;
import org.xerial.snappy.Snappy;

/** The buffers in which one page after another is built and compressed. */
final class ParquetPages {
  private ByteBuffer page = ByteBuffer.allocate(0);
  private byte[] compressed = new byte[0];

  /** Starts a page of at most so many bytes. */
  ByteBuffer start(long maxBytes) {
    if (page.capacity() < maxBytes) {
      page = ByteBuffer.allocate(Math.toIntExact(maxBytes + maxBytes / 4)).order(ByteOrder.LITTLE_ENDIAN);
      compressed = new byte[Snappy.maxCompressedLength(page.capacity())];
    }
    return page.clear();
  }

  /** Returns the page's compressed bytes, which last until the next page starts. */
  BytesInput compress() throws IOException {
    return BytesInput.from(compressed, 0, Snappy.compress(page.array(), 0, page.position(), compressed, 0));
  }

  DictionaryPage dictionary(Dictionary words) throws IOException {
    start(words.bytes() + (long) Integer.BYTES * words.size());
    for (int number = 0; number < words.size(); number++) {
      page.putInt(words.word(number).length).put(words.word(number));
    }
    return new DictionaryPage(compress(), page.position(), words.size(), Encoding.PLAIN);
  }
}
