package tracks

import (
	"context"
	"errors"
	"sync"

	"github.com/odograph/odograph/internal/catalog"
	"github.com/odograph/odograph/schema"
)

const (
	// groupedPoints is the largest write that shares its puts with others.
	groupedPoints = 2000
	// groupsInFlight keeps the store busy while the next group is encoded.
	groupsInFlight = 3
)

// writeQueue joins the small writes of one dataset that arrive while the store is busy. A put costs
// each region a sync of its log however little it holds, and a joined write leaves fewer geo blocks.
// A write that finds the store idle does not wait.
type writeQueue struct {
	places  chan struct{}
	mu      sync.Mutex
	waiting *writeGroup
}

type writeGroup struct {
	batches []*schema.Batch
	done    chan struct{}
	err     error
}

type datasetID struct {
	namespace, name string
	generation      int
}

func idOf(ds catalog.Dataset) datasetID { return datasetID{ds.Namespace, ds.Name, ds.Generation} }

func (s *Service) queueOf(ds catalog.Dataset) *writeQueue {
	queue, known := s.queues.Load(idOf(ds))
	if !known {
		queue, _ = s.queues.LoadOrStore(idOf(ds), &writeQueue{places: make(chan struct{}, groupsInFlight)})
	}
	return queue.(*writeQueue)
}

// write returns once a sorted batch has been given to store, alone or with others, whose fate it shares.
// It does not return early when ctx ends, since the others rely on it; the store's own deadlines bound it.
func (q *writeQueue) write(ctx context.Context, batch *schema.Batch, store func(context.Context, *schema.Batch) error) error {
	q.mu.Lock()
	leads := q.waiting == nil
	if leads {
		q.waiting = &writeGroup{done: make(chan struct{}), err: errors.New("the write that this one had joined was cut short")}
	}
	group := q.waiting
	group.batches = append(group.batches, batch)
	q.mu.Unlock()
	if !leads {
		<-group.done
		return group.err
	}

	q.places <- struct{}{}
	defer close(group.done)
	defer func() { <-q.places }()
	q.mu.Lock()
	q.waiting = nil
	q.mu.Unlock()
	if len(group.batches) > 1 {
		batch = new(schema.Batch)
		for _, member := range group.batches {
			for p := range member.All() {
				batch.Append(p)
			}
		}
		batch.Normalize()
	}
	group.err = store(context.WithoutCancel(ctx), batch)
	return group.err
}
