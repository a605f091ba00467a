package chaos

import (
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/odograph/odograph/client"
)

func TestACutRequestIsCarriedOutAndOnlyGreetedOnesAreCut(t *testing.T) {
	var served atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		served.Add(1)
		w.Header().Set("Connection", "close")
		_, _ = w.Write([]byte("{}"))
	}))
	defer server.Close()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	proxy := &cutter{greeting: "/ours"}
	proxy.oneIn.Store(1)
	go proxy.serve(listener, server.Listener.Addr().String())
	c, err := client.New(listener.Addr().String(), client.WithRetryFor(0))
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]outcome{"/ours": unknown, "/theirs": acknowledged} {
		if err := c.Do(t.Context(), http.MethodPost, path, nil, nil, nil); outcomeOf(err) != want {
			t.Errorf("%s gave %v", path, err)
		}
	}
	if served.Load() != 2 || proxy.cuts.Load() != 1 {
		t.Errorf("%d requests were served and %d cut, want 2 and 1", served.Load(), proxy.cuts.Load())
	}
}
