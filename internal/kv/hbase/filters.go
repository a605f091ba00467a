package hbase

import (
	"bytes"
	"math"
	"slices"

	"github.com/tsuna/gohbase/pb"
	"google.golang.org/protobuf/proto"

	"github.com/odograph/odograph/internal/kv"
)

const filterPackage = "org.apache.hadoop.hbase.filter."

func newFilter(class string, message proto.Message) *pb.Filter {
	encoded, _ := proto.Marshal(message) // it has its required fields
	return &pb.Filter{Name: new(filterPackage + class), SerializedFilter: encoded}
}

func allOf(filters []*pb.Filter) *pb.Filter {
	switch len(filters) {
	case 0:
		return nil
	case 1:
		return filters[0]
	}
	return newFilter("FilterList", &pb.FilterList{Operator: pb.FilterList_MUST_PASS_ALL.Enum(), Filters: filters})
}

func columns(c kv.Columns) []*pb.Column {
	return []*pb.Column{{Family: []byte(kv.Family), Qualifier: c.Names}}
}

func storeLimit(c kv.Columns) *uint32 {
	if c.MaxCells <= 0 {
		return nil
	}
	return new(uint32(min(c.MaxCells, math.MaxInt32)))
}

func columnFilters(c kv.Columns) (filters []*pb.Filter) {
	if prefixes := shortestPrefixes(c.Prefixes); len(prefixes) > 0 && len(prefixes[0]) > 0 {
		filters = append(filters,
			newFilter("MultipleColumnPrefixFilter", &pb.MultipleColumnPrefixFilter{SortedPrefixes: prefixes}))
	}
	if c.KeysOnly {
		filters = append(filters, newFilter("KeyOnlyFilter", &pb.KeyOnlyFilter{LenAsVal: new(false)}))
	}
	return filters
}

// shortestPrefixes sorts prefixes and drops those that another covers. HBase tests a
// qualifier only against the nearest prefix below it, so given "a" and "ab" it would miss "ac".
func shortestPrefixes(prefixes [][]byte) (kept [][]byte) {
	if len(prefixes) < 2 {
		return prefixes
	}
	sorted := slices.Clone(prefixes)
	slices.SortFunc(sorted, bytes.Compare)
	kept = sorted[:0]
	for _, prefix := range sorted {
		if len(kept) == 0 || !bytes.HasPrefix(prefix, kept[len(kept)-1]) {
			kept = append(kept, prefix)
		}
	}
	return kept
}

// rangeFilter writes its message itself, since reflection takes long over hundreds of ranges.
func rangeFilter(ranges []kv.Range) *pb.Filter {
	const rowRange, start, startIncluded, stop, stopIncluded = 1, 1, 2, 3, 4
	var one []byte
	all := make([]byte, 0, len(ranges)*(len(ranges[0].Start)+len(ranges[0].Stop)+12))
	for _, keys := range ranges {
		one = appendNumber(appendBytes(one[:0], start, keys.Start), startIncluded, 1)
		one = appendNumber(appendBytes(one, stop, keys.Stop), stopIncluded, 0)
		all = appendBytes(all, rowRange, one)
	}
	return &pb.Filter{Name: new(filterPackage + "MultiRowRangeFilter"), SerializedFilter: all}
}
