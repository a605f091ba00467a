package io.odograph.spark;

import java.io.BufferedOutputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.parquet.io.OutputFile;
import org.apache.parquet.io.PositionOutputStream;

/** A file being written on any of Hadoop's file systems. */
final class StagedFile extends PositionOutputStream implements OutputFile {
  /** A file ends after this many bytes, far below the 5 GB that S3 copies with one call. */
  private static final long FULL_BYTES = 512 << 20;

  private final String name;
  private final OutputStream out;
  private FileOutputStream local;
  private long position;
  private boolean closed;

  StagedFile(String name, Path path, Configuration hadoop) throws IOException {
    this.name = name;
    if ("file".equals(path.toUri().getScheme())) {
      // Hadoop's local file system adds checksum files, and starts a process to set each file's mode.
      java.nio.file.Path file = java.nio.file.Path.of(path.toUri().getPath());
      Files.createDirectories(file.getParent());
      local = new FileOutputStream(file.toFile());
      out = new BufferedOutputStream(local, 64 << 10);
    } else {
      out = path.getFileSystem(hadoop).create(path, true);
    }
  }

  boolean isFull() {
    return position >= FULL_BYTES;
  }

  Execution.Part part(long rows) {
    return new Execution.Part(name, rows, position);
  }

  @Override
  public long getPos() {
    return position;
  }

  @Override
  public void write(int oneByte) throws IOException {
    out.write(oneByte);
    position++;
  }

  @Override
  public void write(byte[] bytes, int offset, int length) throws IOException {
    out.write(bytes, offset, length);
    position += length;
  }

  @Override
  public void close() throws IOException {
    if (!closed) {
      closed = true;
      try (out) {
        if (local != null) {
          out.flush();
          local.getFD().sync();
        }
      }
    }
  }

  @Override
  public PositionOutputStream create(long blockSizeHint) {
    return this;
  }

  @Override
  public PositionOutputStream createOrOverwrite(long blockSizeHint) {
    return this;
  }

  @Override
  public boolean supportsBlockSize() {
    return false;
  }

  @Override
  public long defaultBlockSize() {
    return 0;
  }
}
