// Package kv is what HBase promises and no more: tables of sorted rows, rows of
// sorted cells, range scans, and compare-and-set on one row.
//
// One row is read and written atomically. Nothing spans rows, there is no
// increment, and an error from a write means "may have been applied". A write
// that returns nil is durable and visible to the next read by any process.
//
// A delete may hide a later put of the same row and qualifier, so callers give
// new cells new names and overwrite state rather than delete it.
//
// The package knows nothing of what the bytes mean.
package kv

import (
	"bytes"
	"context"
	"errors"
	"iter"
)

// Family is the one column family of every table.
const Family = "d"

// Limits that both back ends enforce, from HBase's defaults.
const (
	MaxKeyBytes  = 32767
	MaxCellBytes = 10<<20 - 64<<10
)

var (
	// ErrNoTable means that the table was never created, or has been dropped.
	ErrNoTable = errors.New("table does not exist")
	// ErrUnavailable wraps every failure that may pass by itself: an outage, a deadline, a full disk.
	ErrUnavailable = errors.New("store unavailable")
	// ErrOverQuota wraps a put that the cluster refuses until the namespace holds less.
	ErrOverQuota = errors.New("the storage quota is used up")
)

// TableName names a table as HBase does.
type TableName struct {
	Namespace string
	Name      string
}

func (n TableName) String() string { return n.Namespace + ":" + n.Name }

// TableSpec describes a table to create.
type TableSpec struct {
	TableName
	// Splits are the sorted row keys at which the table starts out cut into regions.
	Splits [][]byte
	// OnePerServer leaves out the splits that would give a server of the store more than one region.
	OnePerServer bool
	Use          Use
}

// Use says what a table's files should be laid out for.
type Use int

const (
	// Plain suits small cells whose keys have much in common.
	Plain Use = iota
	// Bulky suits cells of kilobytes, of which the store may compress more together.
	Bulky
	// Sought suits small rows that are read at random, thousands a second.
	Sought
)

// Store is a back end. It is safe for concurrent use, and no call waits for ever,
// even when its context has no deadline.
type Store interface {
	// CreateTable creates the table and its namespace, and returns once it can be used.
	// It succeeds if the table exists, or if another process is creating it.
	CreateTable(ctx context.Context, spec TableSpec) error
	// DropTable removes a table and its rows. It succeeds if there is none.
	DropTable(ctx context.Context, name TableName) error
	// ListTables returns a namespace's tables in name order.
	ListTables(ctx context.Context, namespace string) ([]TableName, error)
	// DropNamespace removes a namespace with its tables. It succeeds if there is none.
	DropNamespace(ctx context.Context, namespace string) error
	// Table returns a handle without any I/O. Its calls give ErrNoTable while there is no such table.
	Table(name TableName) Table
	// Size returns roughly how many bytes the table takes.
	Size(ctx context.Context, name TableName) (int64, error)
	// Compact flushes the table and rewrites it without its deleted cells, and waits for that.
	Compact(ctx context.Context, name TableName) error
	// Ping returns nil only while the store can take reads and writes.
	Ping(ctx context.Context) error
	Close() error
	Operations
}

// Table reads and writes rows. Callers own the bytes that it returns, and leave
// the bytes that they pass in unchanged until the call returns.
type Table interface {
	// Put writes the cells of each row, replacing cells of the same qualifier.
	Put(ctx context.Context, rows ...Row) error
	// Delete removes the named cells. It refuses a Deletion that names none.
	Delete(ctx context.Context, deletions ...Deletion) error
	// CompareAndSet applies each swap whose guard holds the expected value, and says which it applied.
	// The swaps name different rows. A resent call can report false for a swap that it did
	// apply, so a caller that must know puts a unique token in the guard and reads it back.
	CompareAndSet(ctx context.Context, swaps ...Swap) ([]bool, error)
	// Get returns one row for each request, in order. A row that is absent has its key and no cells.
	Get(ctx context.Context, gets ...Get) ([]Row, error)
	// Scan yields in key order every row that has a selected cell, or ends with an error.
	// Each row is read at one instant; the scan as a whole is not. It holds a few MB at a time.
	Scan(ctx context.Context, scan Scan) iter.Seq2[Row, error]
}

// Cell is one value in a row. The qualifier is not empty.
type Cell struct {
	Qualifier []byte
	Value     []byte
}

// Row is a key and some of its cells. Reads return the cells in qualifier order.
type Row struct {
	Key   []byte
	Cells []Cell
}

// Value returns the value under a qualifier, or nil.
func (r Row) Value(qualifier []byte) []byte {
	for _, cell := range r.Cells {
		if bytes.Equal(cell.Qualifier, qualifier) {
			return cell.Value
		}
	}
	return nil
}

// Deletion names cells of one row.
type Deletion struct {
	Key        []byte
	Qualifiers [][]byte
}

// Swap is a put that happens only if the row's Guard cell holds Expected.
type Swap struct {
	Row
	Guard []byte
	// Expected is nil to require that the guard be absent. HBase cannot tell an
	// empty cell from an absent one, so writing an empty guard is refused.
	Expected []byte
}

// Columns selects cells within a row. The zero value selects all of them.
type Columns struct {
	// Names selects exactly these qualifiers. At most one of Names and Prefixes is set.
	Names [][]byte
	// Prefixes selects the qualifiers that start with any of these.
	Prefixes [][]byte
	// KeysOnly leaves the values out.
	KeysOnly bool
	// MaxCells, if positive, keeps only the first so many selected cells of each row.
	MaxCells int
}

// Get asks for one row.
type Get struct {
	Key []byte
	Columns
}

// Range is the keys k with Start <= k < Stop. An empty Stop is the end of the table.
type Range struct {
	Start []byte
	Stop  []byte
}

// Scan asks for the rows in some ranges.
type Scan struct {
	// Ranges are sorted and do not overlap. No ranges means no rows.
	Ranges []Range
	Columns
	// Limit, if positive, ends the scan after so many rows.
	Limit int
}

// PrefixRange returns the range of the keys that start with prefix; the whole table for an empty one.
func PrefixRange(prefix []byte) Range {
	for end := len(prefix) - 1; end >= 0; end-- {
		if prefix[end] != 0xFF {
			stop := bytes.Clone(prefix[:end+1])
			stop[end]++
			return Range{Start: prefix, Stop: stop}
		}
	}
	return Range{Start: prefix}
}

// After returns the smallest key that is greater than key.
func After(key []byte) []byte {
	return append(key[:len(key):len(key)], 0)
}
