package hbase

import (
	"context"
	"sync"
	"sync/atomic"
)

// cached holds something that stays right until a call proves it wrong: an address or a connection.
type cached[T any] struct {
	value   atomic.Pointer[T]
	once    sync.Once
	loading chan struct{} // a lock that a context can give up on
}

// get lets one caller load at a time. A failure is not shared, as it may be older than the next caller's call.
func (c *cached[T]) get(ctx context.Context, load func() (*T, error)) (*T, error) {
	if value := c.value.Load(); value != nil {
		return value, nil
	}
	c.once.Do(func() { c.loading = make(chan struct{}, 1) })
	select {
	case c.loading <- struct{}{}:
		defer func() { <-c.loading }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if value := c.value.Load(); value != nil {
		return value, nil
	}
	value, err := load()
	if err != nil {
		return nil, err
	}
	c.value.Store(value)
	return value, nil
}

// forget drops stale, unless another caller has already replaced it.
func (c *cached[T]) forget(stale *T) { c.value.CompareAndSwap(stale, nil) }

func entryIn[T any, K comparable](entries *sync.Map, key K) *cached[T] {
	entry, ok := entries.Load(key)
	if !ok {
		entry, _ = entries.LoadOrStore(key, new(cached[T]))
	}
	return entry.(*cached[T])
}
