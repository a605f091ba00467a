package pebble

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/odograph/odograph/internal/kv"
)

const compactTimeout = time.Hour

type table struct {
	store *Store
	name  kv.TableName
}

// Table implements kv.Store.
func (s *Store) Table(name kv.TableName) kv.Table { return table{s, name} }

func (s *Store) lookUp(name kv.TableName) (tableID, error) {
	id, ok := s.tables.Load(name)
	if !ok {
		return 0, fmt.Errorf("%s: %w", name, kv.ErrNoTable)
	}
	return id.(tableID), nil
}

// CreateTable implements kv.Store. There are no regions, so splits have no effect.
func (s *Store) CreateTable(ctx context.Context, spec kv.TableSpec) error {
	if err := spec.Check(); err != nil {
		return err
	}
	if _, exists := s.tables.Load(spec.TableName); exists {
		return nil
	}
	return s.commit(ctx, s.db.NewBatch(), allStripes, true, func(batch *pebble.Batch) error {
		if _, exists := s.tables.Load(spec.TableName); exists {
			return nil
		}
		s.lastID++
		set(batch, directory.start(), nil, s.lastID.start())
		set(batch, directoryKey(spec.TableName), nil, s.lastID.start())
		s.tables.Store(spec.TableName, s.lastID)
		return nil
	})
}

// DropTable implements kv.Store.
func (s *Store) DropTable(ctx context.Context, name kv.TableName) error {
	return s.commit(ctx, s.db.NewBatch(), allStripes, true, func(batch *pebble.Batch) error {
		id, exists := s.tables.LoadAndDelete(name)
		if !exists {
			return nil
		}
		if err := batch.Delete(directoryKey(name), nil); err != nil {
			return err
		}
		return batch.DeleteRange(id.(tableID).start(), id.(tableID).stop(), nil)
	})
}

// ListTables implements kv.Store.
func (s *Store) ListTables(_ context.Context, namespace string) ([]kv.TableName, error) {
	var names []kv.TableName
	for key := range s.tables.Range {
		if name := key.(kv.TableName); name.Namespace == namespace {
			names = append(names, name)
		}
	}
	slices.SortFunc(names, func(a, b kv.TableName) int { return strings.Compare(a.Name, b.Name) })
	return names, nil
}

// DropNamespace implements kv.Store.
func (s *Store) DropNamespace(ctx context.Context, namespace string) error {
	names, err := s.ListTables(ctx, namespace)
	for i := 0; i < len(names) && err == nil; i++ {
		err = s.DropTable(ctx, names[i])
	}
	return err
}

// Size implements kv.Store. It counts files, so the latest writes are missing until they are flushed.
func (s *Store) Size(_ context.Context, name kv.TableName) (int64, error) {
	id, err := s.lookUp(name)
	if err != nil {
		return 0, err
	}
	var size uint64
	err = s.use(func() (err error) {
		size, err = s.db.EstimateDiskUsage(id.start(), id.stop())
		return err
	})
	return int64(size), err
}

// Compact implements kv.Store.
func (s *Store) Compact(ctx context.Context, name kv.TableName) error {
	id, err := s.lookUp(name)
	if err != nil {
		return err
	}
	if err := s.disk.writable(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, compactTimeout)
	defer cancel()
	return s.await(ctx, func() error {
		return s.use(func() error {
			if err := s.db.Compact(ctx, id.start(), id.stop(), false); err != nil {
				return fmt.Errorf("%w: compact %s: %w", kv.ErrUnavailable, name, err)
			}
			return nil
		})
	})
}
