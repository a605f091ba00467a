// Package client is the Go client of Odograph's HTTP API.
//
//	c, err := client.New("http://127.0.0.1:7480", client.WithDataset("taxi"))
//	for point, err := range c.Track(ctx, "cab-7", client.Query{From: from, To: to}) { … }
//
// Iterators page by themselves, and end with an error rather than short. Calls that are safe to
// repeat are retried, as the server's Retry-After asks. A refusal is an *Error, which errors.Is
// matches against ErrNotFound and its like.
//
// The package imports nothing of the server.
package client

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// DefaultServer is where a server listens unless told otherwise.
const DefaultServer = "http://127.0.0.1:7480"

// Client is safe for concurrent use.
type Client struct {
	server    string
	http      *http.Client
	key       string
	dataset   string
	asHistory bool
	timeout   time.Duration
	retryFor  time.Duration
}

// Option sets up a Client.
type Option func(*Client)

// WithKey sends an API key.
func WithKey(key string) Option { return func(c *Client) { c.key = key } }

// WithDataset names the dataset of point calls, which is otherwise "default".
func WithDataset(name string) Option { return func(c *Client) { c.dataset = name } }

// WithHistory says whether the points that are written are history, which sets off no zone event.
func WithHistory(history bool) Option { return func(c *Client) { c.asHistory = history } }

// WithTimeout bounds each attempt of a call; 0 means no bound. The default is 150 s, a little over the server's own.
func WithTimeout(timeout time.Duration) Option { return func(c *Client) { c.timeout = timeout } }

// WithRetryFor says for how long a failing call is tried again; 0 turns retries off. The default is 30 s.
func WithRetryFor(d time.Duration) Option { return func(c *Client) { c.retryFor = d } }

// WithHTTPClient replaces the HTTP client, for TLS settings or a proxy.
func WithHTTPClient(h *http.Client) Option { return func(c *Client) { c.http = h } }

// New returns a client of the server at a URL. It makes no request.
func New(server string, options ...Option) (*Client, error) {
	if !strings.Contains(server, "://") {
		server = "http://" + server
	}
	parsed, err := url.Parse(server)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, fmt.Errorf("server %q is not a URL such as %s", server, DefaultServer)
	}
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: 64, IdleConnTimeout: time.Minute,
		ForceAttemptHTTP2: true, WriteBufferSize: 32 << 10, // A live batch then takes one system call.
	}
	c := &Client{
		server: strings.TrimRight(server, "/"), http: &http.Client{Transport: transport},
		timeout: 150 * time.Second, retryFor: 30 * time.Second,
	}
	return c.With(options...), nil
}

// With returns a client that differs in some options, and shares the connections of c.
func (c *Client) With(options ...Option) *Client {
	changed := *c
	for _, option := range options {
		option(&changed)
	}
	return &changed
}

// Server returns the server's URL.
func (c *Client) Server() string { return c.server }

// Dataset returns the name given to WithDataset, or "".
func (c *Client) Dataset() string { return c.dataset }

// pathSegment encodes an id for a path. Dots are encoded too, or "." and ".." would be taken for folders.
func pathSegment(id string) string {
	if id == "." || id == ".." {
		return strings.Repeat("%2E", len(id))
	}
	return url.PathEscape(id)
}
