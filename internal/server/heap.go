package server

import "runtime"

const (
	// HeapFloor is about the bytes that a few of the largest pages take.
	HeapFloor = 48 << 20
	// EmbeddedHeapFloor is lower, since that store's cache is in the heap too.
	EmbeddedHeapFloor = 16 << 20
)

// HoldHeapFloor spaces out the process's garbage collections until release is called. Go collects whenever
// the heap has doubled, which for a server that keeps almost nothing is after every few requests.
// The floor is never written to, so it takes no real memory itself.
func HoldHeapFloor(size int) (release func()) {
	floor := make([]byte, size)
	return func() { runtime.KeepAlive(floor) }
}
