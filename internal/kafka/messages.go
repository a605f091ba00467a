package kafka

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/odograph/odograph/internal/fault"
	"github.com/odograph/odograph/schema"
)

const (
	// MaxMessageBytes bounds one message after decompression. Kafka's own default is 1 MB, compressed.
	MaxMessageBytes = 32 << 20
	// bytesPerWrite of messages, some 10,000 records, go to the store at a time.
	bytesPerWrite = 1 << 20
	firstRetry    = 100 * time.Millisecond
	longestRetry  = 2 * time.Second
)

// decoded is a message whose records have passed Check.
type decoded struct {
	message *kgo.Record
	points  []schema.Point
	events  []schema.OrderEvent
}

// handle stores or refuses each message. It returns false if the context ended first.
func (r *reader) handle(ctx context.Context, messages []*kgo.Record) bool {
	var batch []decoded
	size, now := 0, r.now()
	for _, message := range messages {
		if message.Attrs.IsControl() {
			continue
		}
		d := decoded{message: message}
		var err error
		if r.dataset != "" {
			d.points, err = decode(message.Value, schema.ParsePoint, now)
		} else {
			d.events, err = decode(message.Value, schema.ParseOrderEvent, now)
		}
		if err != nil {
			r.refuse(message, err)
			continue
		}
		batch = append(batch, d)
		if size += len(message.Value); size >= bytesPerWrite {
			if !r.deliver(ctx, batch) {
				return false
			}
			batch, size = nil, 0
		}
	}
	return r.deliver(ctx, batch)
}

// decode reads one JSON object, an array of them, or several in a row as in NDJSON.
func decode[R interface{ Check(time.Time) error }](value []byte, parse func([]byte) (R, error), now time.Time) ([]R, error) {
	if len(value) > MaxMessageBytes {
		return nil, fmt.Errorf("the message is larger than %d MB", MaxMessageBytes>>20)
	}
	var records []R
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(value, []byte("\ufeff"))))
	add := func() error {
		var raw json.RawMessage
		if err := decoder.Decode(&raw); err != nil {
			return fmt.Errorf("record %d is not JSON: %w", len(records)+1, err)
		}
		record, err := parse(raw)
		if err == nil {
			err = record.Check(now)
		}
		if err != nil {
			return fmt.Errorf("record %d: %w", len(records)+1, err)
		}
		records = append(records, record)
		return nil
	}
	isArray := bytes.HasPrefix(bytes.TrimLeft(value, "\ufeff \t\r\n"), []byte("["))
	if isArray {
		_, _ = decoder.Token() // The bracket just seen.
	}
	for decoder.More() {
		if err := add(); err != nil {
			return nil, err
		}
	}
	if isArray {
		if _, err := decoder.Token(); err != nil {
			return nil, errors.New("the JSON array is not closed")
		}
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("the message goes on after its JSON")
	}
	return records, nil
}

// deliver writes until the store has taken or refused every message, or the context ends.
func (r *reader) deliver(ctx context.Context, batch []decoded) bool {
	for wait := firstRetry; ; wait = min(2*wait, longestRetry) {
		err := r.write(ctx, batch)
		if err == nil || ctx.Err() != nil {
			return err == nil
		}
		if kind := fault.KindOf(err); kind == fault.Invalid || kind == fault.TooLarge {
			if len(batch) == 1 {
				r.refuse(batch[0].message, err)
				return true
			}
			return r.deliver(ctx, batch[:len(batch)/2]) && r.deliver(ctx, batch[len(batch)/2:])
		}
		r.retries.WithLabelValues(r.topic).Inc()
		if wait == firstRetry && fault.KindOf(err) != fault.RateLimited {
			r.log.Warn("the store does not take records from Kafka; waiting", "error", err)
		}
		asked := time.Duration(0)
		if refusal, ok := errors.AsType[*fault.Error](err); ok {
			asked = refusal.RetryAfter
		}
		if !pause(ctx, max(wait, asked)) {
			return false
		}
	}
}

func (r *reader) write(ctx context.Context, batch []decoded) (err error) {
	points := &schema.Batch{}
	var events []schema.OrderEvent
	for _, d := range batch {
		for _, point := range d.points {
			points.Append(point)
		}
		events = append(events, d.events...)
	}
	count := points.Len() + len(events)
	switch {
	case points.Len() > 0:
		err = r.store.WritePoints(ctx, r.tenant, r.dataset, points)
	case len(events) > 0:
		err = r.store.WriteOrderEvents(ctx, r.tenant, events)
	}
	if err == nil {
		r.records.WithLabelValues(r.topic).Add(float64(count))
	}
	return err
}
