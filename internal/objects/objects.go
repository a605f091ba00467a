// Package objects reads and writes files by location: a local path, s3://bucket/key or
// hdfs://namenode:port/path.
//
// It promises what all three can keep. A file appears whole or not at all, a folder is only
// the files below it, and nothing spans two files. A location is plain text, never
// percent-decoded. Whatever is absent gives an error that matches fs.ErrNotExist.
//
// The package knows nothing of what the files hold, or of who may touch them.
package objects

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"time"
)

// Info describes a file.
type Info struct {
	// URI is the file's location, in the form that Clean gives.
	URI      string
	Size     int64
	Modified time.Time
	// ETag is S3's, without quotes; empty elsewhere.
	ETag string
}

// Writer is a file being written. Nobody sees it until Commit.
type Writer interface {
	io.Writer
	// Commit makes the file durable and visible, in place of any other of its name.
	Commit() error
	// Abort discards the file. After Commit it does nothing, so it can be deferred.
	Abort()
}

type backend interface {
	open(ctx context.Context, at location) (io.ReadCloser, error)
	create(ctx context.Context, at location) (Writer, error)
	stat(ctx context.Context, at location) (Info, error)
	list(ctx context.Context, folder location, visit func(Info) bool) error
	move(ctx context.Context, from, to location) error
	remove(ctx context.Context, at location) error
	removeAll(ctx context.Context, folder location) error
}

// Store reaches all three kinds of location. The zero value is ready for use, holds nothing
// that needs closing, and reads no AWS or Hadoop settings until a location calls for them.
type Store struct {
	s3 s3Backend
}

func (s *Store) resolve(uri string) (backend, location, error) {
	at, err := parse(uri)
	switch at.scheme {
	case S3:
		return &s.s3, at, err
	case HDFS:
		return hdfsBackend{}, at, err
	}
	return localBackend{}, at, err
}

// Open returns a file's content.
func (s *Store) Open(ctx context.Context, uri string) (io.ReadCloser, error) {
	b, at, err := s.resolve(uri)
	if err != nil {
		return nil, err
	}
	r, err := b.open(ctx, at)
	return r, describe("read", at, err)
}

// Create starts a file, and the folders above it. On S3 it holds one part, of 8 MiB at first, in memory.
func (s *Store) Create(ctx context.Context, uri string) (Writer, error) {
	b, at, err := s.resolve(uri)
	if err != nil {
		return nil, err
	}
	w, err := b.create(ctx, at)
	return w, describe("write", at, err)
}

// Stat describes a file. A folder counts as absent.
func (s *Store) Stat(ctx context.Context, uri string) (Info, error) {
	b, at, err := s.resolve(uri)
	if err != nil {
		return Info{}, err
	}
	info, err := b.stat(ctx, at)
	return info, describe("find", at, err)
}

// List yields the files below a folder, at any depth and in no set order. An absent folder has none.
func (s *Store) List(ctx context.Context, folder string) iter.Seq2[Info, error] {
	return func(yield func(Info, error) bool) {
		b, at, err := s.resolve(folder)
		if err == nil {
			err = describe("list", at, b.list(ctx, at, func(info Info) bool { return yield(info, nil) }))
		}
		if err != nil {
			yield(Info{}, err)
		}
	}
}

// Move renames a file within one disk, bucket or cluster, in place of any other of the new name.
// On S3 it is a copy of at most 5 GB and a delete, so after an error the file may have both names.
func (s *Store) Move(ctx context.Context, from, to string) error {
	b, source, err := s.resolve(from)
	if err != nil {
		return err
	}
	target, err := parse(to)
	if err != nil {
		return err
	}
	if source.scheme != target.scheme || source.host != target.host {
		return fmt.Errorf("cannot move %s to %s, which is in another store", source, target)
	}
	if source == target {
		return nil
	}
	return describe("move", source, b.move(ctx, source, target))
}

// Copy copies a file between any two locations, through this process.
func (s *Store) Copy(ctx context.Context, from, to string) error {
	r, err := s.Open(ctx, from)
	if err != nil {
		return err
	}
	defer r.Close()
	return s.write(ctx, to, func(w io.Writer) error { _, err := io.Copy(w, r); return err })
}

// Remove deletes a file, or a folder if it is empty. It succeeds if there is nothing to delete.
func (s *Store) Remove(ctx context.Context, uri string) error {
	b, at, err := s.resolve(uri)
	if err != nil {
		return err
	}
	return describe("remove", at, unlessAbsent(b.remove(ctx, at)))
}

// RemoveAll deletes a folder and all below it. It refuses the top of a disk, bucket or cluster.
func (s *Store) RemoveAll(ctx context.Context, folder string) error {
	b, at, err := s.resolve(folder)
	if err != nil {
		return err
	}
	if at.path == "/" {
		return fmt.Errorf("will not remove all of %s", at)
	}
	return describe("remove", at, unlessAbsent(b.removeAll(ctx, at)))
}

// ReadFile returns a file's content, and refuses one of more than maxBytes.
func (s *Store) ReadFile(ctx context.Context, uri string, maxBytes int64) ([]byte, error) {
	r, err := s.Open(ctx, uri)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	content, err := io.ReadAll(io.LimitReader(r, maxBytes+1))
	if int64(len(content)) > maxBytes {
		return nil, fmt.Errorf("%s is larger than %d bytes", uri, maxBytes)
	}
	return content, err
}

// WriteFile creates a file with the given content.
func (s *Store) WriteFile(ctx context.Context, uri string, content []byte) error {
	return s.write(ctx, uri, func(w io.Writer) error { _, err := w.Write(content); return err })
}

func (s *Store) write(ctx context.Context, uri string, fill func(io.Writer) error) error {
	w, err := s.Create(ctx, uri)
	if err != nil {
		return err
	}
	defer w.Abort()
	if err = fill(w); err == nil {
		err = w.Commit()
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", uri, err)
	}
	return nil
}

func describe(verb string, at location, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %s: %w", verb, at, err)
}

func unlessAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
