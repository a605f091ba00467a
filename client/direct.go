package client

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"
)

const (
	idleConnections = 64
	// idleTimeout is under the server's own, so that it seldom closes a connection that is about to be used.
	idleTimeout = time.Minute
	// readBufferBytes lets one read take a usual reply whole.
	readBufferBytes = 32 << 10
)

// directTransport does a plain-HTTP GET from one host on the caller's goroutine. The standard transport, which takes
// all else, hands each call between three goroutines, which takes up to a tenth of a small query's time.
type directTransport struct {
	standard http.RoundTripper
	host     string
	idle     chan *directConnection
}

type directConnection struct {
	net.Conn
	reader *bufio.Reader
	writer *bufio.Writer
	usedAt time.Time
}

// newTransport returns the transport for the calls to a server.
func newTransport(server *url.URL) http.RoundTripper {
	standard := &http.Transport{
		Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: idleConnections, IdleConnTimeout: idleTimeout, ForceAttemptHTTP2: true,
	}
	if proxy, err := standard.Proxy(&http.Request{URL: server}); proxy != nil || err != nil || server.Port() == "" {
		return standard
	}
	return &directTransport{standard: standard, host: server.Host, idle: make(chan *directConnection, idleConnections)}
}

func (t *directTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet || request.URL.Scheme != "http" || request.URL.Host != t.host || request.ContentLength != 0 {
		return t.standard.RoundTrip(request)
	}
	ctx := request.Context()
	if conn := t.takeIdle(); conn != nil {
		// The server may have closed it meanwhile, and a GET can be repeated.
		if response, err := t.exchange(conn, request); err == nil || ctx.Err() != nil {
			return response, err
		}
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", t.host)
	if err != nil {
		return nil, err
	}
	return t.exchange(&directConnection{Conn: conn, reader: bufio.NewReaderSize(conn, readBufferBytes), writer: bufio.NewWriter(conn)}, request)
}

func (t *directTransport) takeIdle() *directConnection {
	for {
		select {
		case conn := <-t.idle:
			if time.Since(conn.usedAt) < idleTimeout {
				return conn
			}
			_ = conn.Close()
		default:
			return nil
		}
	}
}

func (t *directTransport) exchange(conn *directConnection, request *http.Request) (*http.Response, error) {
	body := &directBody{transport: t, conn: conn, ctx: request.Context()}
	body.unwatch = context.AfterFunc(body.ctx, func() { _ = conn.Close() })
	var response *http.Response
	err := errors.Join(request.Write(conn.writer), conn.writer.Flush())
	for err == nil && (response == nil || response.StatusCode < http.StatusOK) {
		response, err = http.ReadResponse(conn.reader, request)
	}
	if err != nil {
		_ = body.Close()
		return nil, body.explain(err)
	}
	body.content, body.lastOnConnection, response.Body = response.Body, response.Close, body
	return response, nil
}

// directBody gives its connection back once it has been read to its end and closed.
type directBody struct {
	transport               *directTransport
	conn                    *directConnection
	ctx                     context.Context
	unwatch                 func() bool
	content                 io.Reader
	ended, lastOnConnection bool
}

func (b *directBody) Read(into []byte) (int, error) {
	n, err := b.content.Read(into)
	if b.ended = err == io.EOF; err == nil || b.ended {
		return n, err
	}
	return n, b.explain(err)
}

// explain prefers the reason why the connection was closed to the complaint that it was.
func (b *directBody) explain(err error) error {
	if cause := b.ctx.Err(); cause != nil {
		return cause
	}
	return err
}

func (b *directBody) Close() error {
	conn := b.conn
	if b.conn = nil; conn == nil {
		return nil
	}
	if b.unwatch() && b.ended && !b.lastOnConnection && conn.reader.Buffered() == 0 {
		conn.usedAt = time.Now()
		select {
		case b.transport.idle <- conn:
			return nil
		default:
		}
	}
	return conn.Close()
}
