package hbase

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tsuna/gohbase/pb"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

const (
	// maxSilence is how long a connection may answer nothing before a missed deadline ends it.
	// A host that loses power closes no connection.
	maxSilence  = 10 * time.Second
	bufferBytes = 16 << 10
	// unblockedBytes fit in any socket's buffer.
	unblockedBytes = 4 << 10
	// maxFrameBytes is above any reply that we ask for, and below the length that a TLS alert seems to announce.
	maxFrameBytes = 320 << 20
	// wholeConnection is the call id, -1, under which a server says why it is about to hang up.
	wholeConnection = math.MaxUint32
)

var (
	errNotHBase = errors.New("the reply is not in HBase's protocol, or is over 320 MiB")
	errSilent   = errors.New("the server has stopped answering")
)

// connection carries many calls at once to one service of one server. Both ways, a frame is:
//
//	length of the rest (4) | uvarint length, header | uvarint length, message | cell block
type connection struct {
	socket io.Closer
	// life ends with the connection, and its cause says why.
	life   context.Context
	cancel context.CancelCauseFunc
	// A goroutine of its own writes these, so that a caller can give up on a server that does not read.
	outgoing chan [2][]byte
	writing  sync.Mutex
	out      *bufio.Writer

	mu      sync.Mutex
	lastID  uint32
	waiting map[uint32]chan<- reply
	// unanswered counts the requests without a reply, of callers that have given up too.
	unanswered int
	// silentSince is when the first request since the last reply was sent, or zero.
	silentSince time.Time
	answered    atomic.Bool
}

type reply struct {
	thrown error
	// body is the message and the cell block.
	body []byte
}

func newConnection(socket io.Closer, stream io.ReadWriter) *connection {
	c := &connection{socket: socket, outgoing: make(chan [2][]byte), waiting: map[uint32]chan<- reply{}}
	c.life, c.cancel = context.WithCancelCause(context.Background())
	c.out = bufio.NewWriterSize(stream, bufferBytes)
	go c.write()
	go func() { c.end(c.read(bufio.NewReaderSize(stream, bufferBytes))) }()
	return c
}

// end fails the calls in flight. The first cause counts.
func (c *connection) end(cause error) {
	c.cancel(cause)
	c.socket.Close()
}

func (c *connection) roundTrip(ctx context.Context, call *call) error {
	replied, outgoing := make(chan reply, 1), c.outgoing
	id, alone := c.expect(replied)
	defer func() { c.forget(id, outgoing == nil) }()
	start, err := encodeRequest(id, call)
	if err != nil {
		return final{err}
	}
	request := [2][]byte{start, call.cellsOut}
	// The server has read all before it, so a small request cannot block, and need not wake the goroutine.
	if alone && len(start)+len(call.cellsOut) <= unblockedBytes && ctx.Err() == nil && c.writing.TryLock() {
		c.writeAndUnlock(request, nil)
		outgoing = nil
	}
	for {
		select {
		case outgoing <- request:
			outgoing = nil
		case r := <-replied:
			if r.thrown != nil {
				return r.thrown
			}
			call.cellsIn, err = cutMessage(r.body, call.response)
			return err
		case <-c.life.Done():
			return context.Cause(c.life)
		case <-ctx.Done():
			if errors.Is(ctx.Err(), context.DeadlineExceeded) && c.isSilent() {
				c.end(errSilent)
			}
			return ctx.Err()
		}
	}
}

func (c *connection) expect(replied chan<- reply) (id uint32, alone bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unanswered++
	c.lastID = (c.lastID + 1) & math.MaxInt32 // Negative ids have meanings of their own.
	c.waiting[c.lastID] = replied
	if c.silentSince.IsZero() {
		c.silentSince = time.Now()
	}
	return c.lastID, c.unanswered == 1
}

func (c *connection) forget(id uint32, sent bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if delete(c.waiting, id); !sent {
		c.unanswered--
	}
}

func (c *connection) isSilent() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return !c.silentSince.IsZero() && time.Since(c.silentSince) > maxSilence
}

func (c *connection) write() {
	for {
		select {
		case request := <-c.outgoing:
			c.writing.Lock()
			c.writeAndUnlock(request, c.outgoing)
		case <-c.life.Done():
			return
		}
	}
}

// writeAndUnlock sends a request together with any more that are waiting.
func (c *connection) writeAndUnlock(request [2][]byte, more <-chan [2][]byte) {
	defer c.writing.Unlock()
	for waiting := true; waiting; {
		for _, part := range request {
			_, _ = c.out.Write(part) // Flush returns the error.
		}
		select {
		case request = <-more:
		default:
			waiting = false
		}
	}
	if err := c.out.Flush(); err != nil {
		// The server may have said why it hung up, so the reader gets time to report first.
		time.AfterFunc(time.Second, func() { c.end(err) })
	}
}

func (c *connection) read(r io.Reader) error {
	for {
		frame, err := readFrame(r)
		if err != nil {
			return err
		}
		var header pb.ResponseHeader
		var got reply
		if got.body, err = cutMessage(frame, &header); err != nil {
			return errNotHBase
		}
		if thrown := header.Exception; thrown != nil {
			got.thrown = newException(thrown.GetExceptionClassName(), thrown.GetStackTrace())
			if header.GetCallId() == wholeConnection {
				return got.thrown
			}
		}
		c.answered.Store(true)
		c.mu.Lock()
		if replied, waits := c.waiting[header.GetCallId()]; waits {
			delete(c.waiting, header.GetCallId())
			replied <- got
		}
		c.silentSince, c.unanswered = time.Time{}, c.unanswered-1
		c.mu.Unlock()
	}
}

// encodeRequest returns a call's frame up to its cell block.
func encodeRequest(id uint32, c *call) (start []byte, err error) {
	header := &pb.RequestHeader{CallId: &id, MethodName: &c.method, RequestParam: new(true)}
	if len(c.cellsOut) > 0 {
		header.CellBlockMeta = &pb.CellBlockMeta{Length: new(uint32(len(c.cellsOut)))}
	}
	start = make([]byte, 4, 256)
	for _, message := range []proto.Message{header, c.request} {
		start = protowire.AppendVarint(start, uint64(proto.Size(message)))
		if start, err = (proto.MarshalOptions{UseCachedSize: true}).MarshalAppend(start, message); err != nil {
			return nil, err
		}
	}
	binary.BigEndian.PutUint32(start, uint32(len(start)-4+len(c.cellsOut)))
	return start, nil
}

func cutMessage(data []byte, into proto.Message) (rest []byte, err error) {
	encoded, length := protowire.ConsumeBytes(data)
	if length < 0 {
		return nil, errNotHBase
	}
	return data[length:], proto.Unmarshal(encoded, into)
}

func appendFrame(dst, content []byte) []byte {
	return append(binary.BigEndian.AppendUint32(dst, uint32(len(content))), content...)
}

func readFrame(r io.Reader) ([]byte, error) {
	var prefix [4]byte
	if _, err := io.ReadFull(r, prefix[:]); err != nil {
		return nil, err
	}
	length := binary.BigEndian.Uint32(prefix[:])
	if length > maxFrameBytes {
		return nil, errNotHBase
	}
	content := make([]byte, length)
	_, err := io.ReadFull(r, content)
	return content, err
}
