package kafka

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// The headers that a dead letter gains.
const (
	ReasonHeader    = "odograph-reason"
	TopicHeader     = "odograph-topic"
	PartitionHeader = "odograph-partition"
	OffsetHeader    = "odograph-offset"
	// OmittedHeader says that the message's own key, value and headers did not fit.
	OmittedHeader = "odograph-content-omitted"
)

const (
	// maxWaitingBytes of unsent dead letters stop a topic, as the only way left to lose nothing.
	maxWaitingBytes = 64 << 20
	letterOverhead  = 1 << 10
	// letterRest keeps a dead-letter topic that hangs from taking most of the reader's time.
	letterRest = 2 * brokerPatience
)

// letterBox holds dead letters until Kafka has them. Meanwhile good messages are stored, and no offset is committed.
type letterBox struct {
	waiting     []letter
	bytes       int
	topicExists bool
	nextTry     time.Time
}

type letter struct {
	message *kgo.Record
	reason  string
	omitted bool
}

func (b *letterBox) full() bool { return b.bytes > maxWaitingBytes }

func (r *reader) refuse(message *kgo.Record, reason error) {
	r.deadLetters.WithLabelValues(r.topic).Inc()
	r.letters.waiting = append(r.letters.waiting, letter{message: message, reason: reason.Error()})
	r.letters.bytes += len(message.Key) + len(message.Value) + letterOverhead
}

func (l letter) record(topic string) *kgo.Record {
	headers := []kgo.RecordHeader{
		{Key: ReasonHeader, Value: []byte(l.reason)},
		{Key: TopicHeader, Value: []byte(l.message.Topic)},
		{Key: PartitionHeader, Value: strconv.AppendInt(nil, int64(l.message.Partition), 10)},
		{Key: OffsetHeader, Value: strconv.AppendInt(nil, l.message.Offset, 10)},
	}
	if l.omitted {
		return &kgo.Record{Topic: topic, Headers: append(headers, kgo.RecordHeader{Key: OmittedHeader, Value: []byte("true")})}
	}
	return &kgo.Record{Topic: topic, Key: l.message.Key, Value: l.message.Value, Headers: slices.Concat(l.message.Headers, headers)}
}

// sendLetters returns true when none is left waiting.
func (r *reader) sendLetters(ctx context.Context) bool {
	box, topic := &r.letters, r.config.DeadLetterTopic
	if len(box.waiting) == 0 || time.Now().Before(box.nextTry) {
		return len(box.waiting) == 0
	}
	ctx, cancel := context.WithTimeout(ctx, brokerPatience)
	defer cancel()
	var createErr, sendErr error
	if !box.topicExists {
		// With the broker's defaults. If we may not create topics, it may still be there.
		if _, createErr = kadm.NewClient(r.client).CreateTopic(ctx, -1, -1, nil, topic); errors.Is(createErr, kerr.TopicAlreadyExists) {
			createErr = nil
		}
	}
	records := make([]*kgo.Record, len(box.waiting))
	letters := make(map[*kgo.Record]letter, len(box.waiting))
	for i, letter := range box.waiting {
		records[i] = letter.record(topic)
		letters[records[i]] = letter
	}
	r.log.Warn("refusing Kafka messages", "count", len(records), "first_reason", box.waiting[0].reason, "dead_letter_topic", topic)
	box.waiting, box.bytes = nil, 0
	for _, result := range r.client.ProduceSync(ctx, records...) {
		if result.Err == nil {
			continue
		}
		letter := letters[result.Record]
		if errors.Is(result.Err, kerr.MessageTooLarge) && !letter.omitted {
			letter.omitted = true
		} else {
			sendErr = result.Err
		}
		box.waiting = append(box.waiting, letter)
		box.bytes += len(letter.message.Key) + len(letter.message.Value) + letterOverhead
	}
	if box.topicExists = sendErr == nil; sendErr != nil && !errors.Is(sendErr, context.Canceled) {
		box.nextTry = time.Now().Add(letterRest)
		r.log.Error("cannot write dead letters; no offset is committed until that works", "error", errors.Join(sendErr, createErr))
	}
	return len(box.waiting) == 0
}
