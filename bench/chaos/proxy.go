package chaos

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net"
	"sync/atomic"
)

// cutter passes connections on and, while it is armed, hangs up on some when a reply comes:
// the request has then been carried out, and its caller cannot know.
type cutter struct {
	// greeting limits the cuts to connections whose first bytes hold it.
	greeting string
	// oneIn is the odds of a cut for each piece of a reply; 0 is never.
	oneIn atomic.Int32
	cuts  atomic.Int64
}

// serve relays a listener's connections to an address, until the listener is closed.
func (c *cutter) serve(listener net.Listener, address string) {
	for {
		caller, err := listener.Accept()
		if err != nil {
			return
		}
		go c.relay(caller, address)
	}
}

func (c *cutter) relay(caller net.Conn, address string) {
	defer caller.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	var greeted atomic.Bool
	go func() {
		const greetingBytes = 64
		var first bytes.Buffer
		if _, err := io.CopyN(io.MultiWriter(server, &first), caller, greetingBytes); err == nil {
			greeted.Store(bytes.Contains(first.Bytes(), []byte(c.greeting)))
			_, _ = io.Copy(server, caller) // Either side may hang up.
		}
		server.Close()
	}()
	for piece := make([]byte, 32<<10); ; {
		n, err := server.Read(piece)
		if err != nil {
			return
		}
		if odds := c.oneIn.Load(); odds > 0 && greeted.Load() && rand.Int32N(odds) == 0 {
			c.cuts.Add(1)
			_, _ = caller.Write(piece[:rand.IntN(2)*rand.IntN(n)]) // Half the cuts fall inside the reply.
			return
		}
		if _, err := caller.Write(piece[:n]); err != nil {
			return
		}
	}
}
