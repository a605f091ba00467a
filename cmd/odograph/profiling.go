package main

import (
	"fmt"
	"net"
	"net/http"
	"net/http/pprof"
	"time"
)

// serveProfiles serves Go's profiler until stop is called. A profile needs no key, so it stays on loopback.
func serveProfiles(listen string) (stop func() error, err error) {
	address, err := net.ResolveTCPAddr("tcp", listen)
	if err != nil || !address.IP.IsLoopback() {
		return nil, usageErrorf("--pprof-listen: give a loopback address, such as 127.0.0.1:6060")
	}
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--pprof-listen: %w", err)
	}
	routes := http.NewServeMux()
	routes.HandleFunc("/debug/pprof/profile", pprof.Profile)
	routes.HandleFunc("/debug/pprof/trace", pprof.Trace)
	routes.HandleFunc("/debug/pprof/", pprof.Index)
	web := &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = web.Serve(listener) }() // It ends only when closed.
	return web.Close, nil
}
