package server

import "runtime"

// heapFloorBytes is about what a few of the largest pages take.
const heapFloorBytes = 48 << 20

// HoldHeapFloor spaces out the process's garbage collections until release is called. Go collects whenever
// the heap has doubled, which for a server that keeps almost nothing is after every few requests.
// The floor is never written to, so it takes no real memory itself.
func HoldHeapFloor() (release func()) {
	floor := make([]byte, heapFloorBytes)
	return func() { runtime.KeepAlive(floor) }
}
