package io.odograph.client;

import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;

/**
 * An answer that is fetched page by page as it is read. Each iteration asks afresh. A failure
 * is thrown as an {@link OdographException}: it never just ends short.
 */
public final class Paged<T> implements Iterable<T> {
  /** next is null on the last page. */
  record Page<T>(List<T> items, String next) {}

  private final Supplier<Function<String, Page<T>>> fetcher;

  /** fetcher gives, for each iteration, the function from a cursor, null at first, to its page. */
  Paged(Supplier<Function<String, Page<T>>> fetcher) {
    this.fetcher = fetcher;
  }

  @Override
  public Iterator<T> iterator() {
    Function<String, Page<T>> fetch = fetcher.get();
    return new Iterator<>() {
      private Page<T> page;
      private int read;

      @Override
      public boolean hasNext() {
        // A page may be empty and still have a next.
        while (page == null || read == page.items().size() && page.next() != null) {
          page = fetch.apply(page == null ? null : page.next());
          read = 0;
        }
        return read < page.items().size();
      }

      @Override
      public T next() {
        if (!hasNext()) {
          throw new NoSuchElementException();
        }
        return page.items().get(read++);
      }
    };
  }

  public Stream<T> stream() {
    return StreamSupport.stream(spliterator(), false);
  }
}
