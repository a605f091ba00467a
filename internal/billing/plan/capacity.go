package plan

import "github.com/odograph/odograph/schema"

// DefaultCapacity is what a plan assumes of one region server unless it is told otherwise.
// The figures come from docs/performance.md. The write rate is that of its slowest live workload.
func DefaultCapacity() schema.Capacity {
	return schema.Capacity{
		WriteRecordsPerSecond: 185_000,
		ReadBytesPerSecond:    20e6,
		BytesPerRecord:        8.2,
		// Not a measurement: 100 regions of HBase's default 10 GB.
		StorageBytes: 1e12,
	}
}
