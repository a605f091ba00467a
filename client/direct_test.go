package client_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/odograph/odograph/client"
)

// echo is what the server of echoing answers: the caller's address, and the parameter "say".
type echo struct{ From, Said string }

// echoing returns a client that does not retry, of a server that first gives each call to before.
func echoing(t *testing.T, before func(http.ResponseWriter, *http.Request)) (*httptest.Server, func(ctx context.Context, say string) (echo, error)) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		before(w, r)
		_, _ = fmt.Fprintf(w, `{"From":%q,"Said":%q}`, r.RemoteAddr, r.FormValue("say"))
	}))
	t.Cleanup(server.Close)
	c, err := client.New(server.URL, client.WithRetryFor(0))
	if err != nil {
		t.Fatal(err)
	}
	return server, func(ctx context.Context, say string) (answer echo, err error) {
		err = c.Do(ctx, http.MethodGet, "/", url.Values{"say": {say}}, nil, &answer)
		return answer, err
	}
}

func TestAConnectionIsKeptUntilTheServerEndsIt(t *testing.T) {
	server, ask := echoing(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.FormValue("say") {
		case "hint":
			w.WriteHeader(http.StatusEarlyHints)
		case "bye":
			w.Header().Set("Connection", "close")
		}
	})
	var last echo
	for i, step := range []struct {
		say        string
		cut, fresh bool
	}{{say: "a", fresh: true}, {say: strings.Repeat("chunked", 9000)}, {say: "hint"}, {say: "bye"}, {say: "b", fresh: true}, {say: "c", cut: true, fresh: true}} {
		if step.cut {
			server.CloseClientConnections()
		}
		got, err := ask(t.Context(), step.say)
		if err != nil || got.Said != step.say || got.From != last.From != step.fresh {
			t.Fatalf("call %d came from %s after %s, and gave %.20q, %v", i, got.From, last.From, got.Said, err)
		}
		last = got
	}
}

func TestAnAbandonedReplyNeverReachesTheNextCall(t *testing.T) {
	ctx, giveUp := context.WithCancel(t.Context())
	_, ask := echoing(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.FormValue("say") {
		case "slow":
			_ = http.NewResponseController(w).Flush()
			giveUp()
			<-r.Context().Done()
		case "short":
			w.Header().Set("Content-Length", "1000")
		}
	})
	for say, want := range map[string]error{"slow": context.Canceled, "short": io.ErrUnexpectedEOF} {
		if _, err := ask(map[string]context.Context{"slow": ctx, "short": t.Context()}[say], say); !errors.Is(err, want) {
			t.Errorf("a %s reply gave %v, want %v", say, err, want)
		}
		if got, err := ask(t.Context(), "next"); err != nil || got.Said != "next" {
			t.Errorf("after a %s reply, the next call gave %q, %v", say, got.Said, err)
		}
	}
}

func TestConcurrentCallsGetTheirOwnReplies(t *testing.T) {
	_, ask := echoing(t, func(http.ResponseWriter, *http.Request) {})
	var callers sync.WaitGroup
	for caller := range 80 {
		callers.Go(func() {
			for i := range 5 {
				say := fmt.Sprint(caller, "-", i)
				if got, err := ask(t.Context(), say); err != nil || got.Said != say {
					t.Errorf("asked %s, and got %q, %v", say, got.Said, err)
				}
			}
		})
	}
	callers.Wait()
}
