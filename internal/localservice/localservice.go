// Package localservice runs a real Redis or Kafka on free loopback ports, for tests and the benchmark.
// The server itself must never import it.
package localservice

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const startPatience = 2 * time.Minute

// Service is a process that listens on Address.
type Service struct {
	Address string

	command func() *exec.Cmd
	process *os.Process
	ended   chan struct{}
}

// FreePort returns a loopback port on which nothing listens just now. It lies below those that
// the kernel hands out, so it is unlikely to be taken while a JVM starts.
func FreePort() (port string, err error) {
	for range 100 {
		port = strconv.Itoa(20_000 + rand.IntN(12_000))
		var listener net.Listener
		if listener, err = net.Listen("tcp", "127.0.0.1:"+port); err == nil {
			return port, listener.Close()
		}
	}
	return "", err
}

// StartRedis starts redis-server. It writes a snapshot to dir only when told to SAVE.
func StartRedis(ctx context.Context, dir string) (*Service, error) {
	port, err := FreePort()
	if err != nil {
		return nil, err
	}
	s := &Service{Address: "127.0.0.1:" + port, command: func() *exec.Cmd {
		return exec.Command("redis-server", "--bind", "127.0.0.1", "--port", port, "--dir", dir, "--save", "")
	}}
	return s, s.Start(ctx)
}

// StartKafka starts a broker by jvm/kafka/kafka.sh, so it works only inside a checkout.
// In the extra settings, {port} and {controller} stand for the broker's own ports.
func StartKafka(ctx context.Context, dir string, settings ...string) (*Service, error) {
	module, err := exec.CommandContext(ctx, "go", "env", "GOMOD").Output()
	if err != nil {
		return nil, err
	}
	port, err := FreePort()
	controller := port
	for err == nil && controller == port {
		controller, err = FreePort()
	}
	if err != nil {
		return nil, err
	}
	extra := strings.NewReplacer("{port}", port, "{controller}", controller).Replace(strings.Join(settings, "\n"))
	s := &Service{Address: "127.0.0.1:" + port, command: func() *exec.Cmd {
		command := exec.Command(filepath.Join(filepath.Dir(string(module)), "jvm", "kafka", "kafka.sh"), "run")
		command.Env = append(os.Environ(),
			"KAFKA_DIR="+dir, "KAFKA_PORT="+port, "KAFKA_CONTROLLER_PORT="+controller, "KAFKA_EXTRA_SETTINGS="+extra)
		return command
	}}
	return s, s.Start(ctx)
}

// Start starts the process, or starts it again after Kill, and waits until its port answers.
func (s *Service) Start(ctx context.Context) error {
	var output bytes.Buffer
	command := s.command()
	command.Stdout, command.Stderr, command.WaitDelay = &output, &output, time.Second
	if err := command.Start(); err != nil {
		return err
	}
	ended := make(chan struct{})
	s.process, s.ended = command.Process, ended
	go func() {
		_ = command.Wait() // It is killed in the end, or its output says what went wrong.
		close(ended)
	}()
	ctx, cancel := context.WithTimeout(ctx, startPatience)
	defer cancel()
	for {
		if conn, err := net.Dial("tcp", s.Address); err == nil {
			return conn.Close()
		}
		select {
		case <-time.After(50 * time.Millisecond):
			continue
		case <-ended:
		case <-ctx.Done():
		}
		s.Kill()
		return fmt.Errorf("%s did not start:\n%s", command.Path, &output)
	}
}

// Signal sends the process a signal.
func (s *Service) Signal(signal os.Signal) error { return s.process.Signal(signal) }

// Kill is kill -9, and waits for the process to end.
func (s *Service) Kill() {
	_ = s.process.Kill() // It may have ended already.
	<-s.ended
}
