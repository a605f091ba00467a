package plan

import "github.com/odograph/odograph/schema"

// DefaultCapacity is what a plan assumes of one region server unless it is told otherwise.
// The rates and the size of a record are those of docs/performance.md, rounded down.
func DefaultCapacity() schema.Capacity {
	return schema.Capacity{
		WriteRecordsPerSecond: 70_000,
		ReadBytesPerSecond:    20e6,
		BytesPerRecord:        10,
		// Not a measurement: 100 regions of HBase's default 10 GB.
		StorageBytes: 1e12,
	}
}
