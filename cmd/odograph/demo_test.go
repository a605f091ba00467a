package main

import (
	"bufio"
	"context"
	"io"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/odograph/odograph/client"
	"github.com/odograph/odograph/internal/sim"
)

// startDemo returns once the demo has printed its tour.
func startDemo(t *testing.T, flags ...string) (c *client.Client, commands [][]string, stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	reader, writer := io.Pipe()
	root := newRootCommand()
	root.SetArgs(append([]string{"demo", "--listen", "127.0.0.1:0", "--vehicles", "20", "--history", "20m"}, flags...))
	root.SetOut(writer)
	ended := make(chan error, 1)
	go func() {
		ended <- root.ExecuteContext(ctx)
		writer.Close()
	}()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			t.Errorf("the demo ended with %v", err)
		}
	})
	t.Cleanup(stop)
	for lines := bufio.NewScanner(reader); lines.Scan() && !strings.HasPrefix(lines.Text(), "Ctrl-C"); {
		if url, ok := strings.CutPrefix(lines.Text(), "The console is at "); ok {
			c, _ = client.New(url)
		}
		if arguments, ok := strings.CutPrefix(lines.Text(), "  "+os.Args[0]); ok {
			commands = append(commands, strings.Fields(arguments))
		}
	}
	go func() { _, _ = io.Copy(io.Discard, reader) }()
	if c == nil || len(commands) < 5 {
		t.Fatal("the demo printed no tour")
	}
	return c, commands, stop
}

func TestTheDemosCommandsReturnSomethingAndItsCabsMove(t *testing.T) {
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	c, commands, stop := startDemo(t)
	printed := time.Now()
	for _, arguments := range commands {
		if out, _, err := runWithInput(t, "", arguments...); err != nil || !strings.Contains(out, "cab-") {
			t.Errorf("%v gave %q, %v", arguments, out, err)
		}
	}
	for deadline := printed.Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		latest, err := c.Latest(t.Context(), sim.CabID(20))
		if err != nil || time.Now().After(deadline) {
			t.Fatalf("the last report is %v, %v", latest, err)
		}
		if latest.Time.After(printed) {
			break
		}
	}
	stop()
	if left, _ := os.ReadDir(temporary); len(left) > 0 {
		t.Errorf("it left %v behind", left)
	}
}

func TestASecondDemoGoesOnInTheSameStore(t *testing.T) {
	store := t.TempDir()
	_, _, stop := startDemo(t, "--store", store)
	stop()
	c, _, _ := startDemo(t, "--store", store, "--seed", "2", "--history", "1h")
	order, err := c.Order(t.Context(), sim.OrderID(1))
	if err != nil || time.Since(order.Created) > 45*time.Minute || strings.Count(string(order.AppendJSON(nil)), `"status":"created"`) != 1 {
		t.Errorf("the first run's order is now %s, %v", order.AppendJSON(nil), err)
	}
}
