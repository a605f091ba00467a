package format

import (
	"encoding/binary"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/odograph/odograph/internal/kv"
)

// FormatVersion is the newest stored format that this code reads and writes.
const FormatVersion = 2

// Table describes one table of a namespace.
type Table struct {
	Name string
	// About gives the row key and what a row holds, in one line.
	About string
	// Splits are the row keys at which the table starts out cut into regions.
	Splits       [][]byte
	OnePerServer bool
	Use          kv.Use
}

// In returns the table as the store creates it in a namespace.
func (t Table) In(namespace string) kv.TableSpec {
	name := kv.TableName{Namespace: namespace, Name: t.Name}
	return kv.TableSpec{TableName: name, Splits: t.Splits, OnePerServer: t.OnePerServer, Use: t.Use}
}

// TenantNamespace names a tenant's HBase namespace, which may hold no hyphen.
// The system namespace is the prefix alone.
func TenantNamespace(prefix, tenant string, generation int) string {
	return prefix + "_" + strings.ReplaceAll(tenant, "-", "_") + "_" + strconv.Itoa(generation)
}

// SaltSplits cuts a table whose keys start with a byte below salts into a region for each value.
func SaltSplits(salts int) [][]byte {
	var splits [][]byte
	for salt := 1; salt < salts; salt++ {
		splits = append(splits, []byte{byte(salt)})
	}
	return splits
}

// ReversedIDSplits cuts a table whose keys start with a reversed id. Most ids end in a digit,
// a hexadecimal digit or a lower-case letter.
func ReversedIDSplits() [][]byte {
	return slices.Collect(slices.Chunk([]byte("2468aeo"), 1))
}

// AppendReversedID appends an id's bytes in reverse, so that sequential ids spread over
// regions, and then 0x00, so that no id is a prefix of another.
func AppendReversedID(key []byte, id string) []byte {
	start := len(key)
	key = append(key, id...)
	slices.Reverse(key[start:])
	return append(key, 0)
}

// AppendNewestFirst appends MAX_LONG − millis, which sorts later times first.
func AppendNewestFirst(key []byte, millis int64) []byte {
	return binary.BigEndian.AppendUint64(key, uint64(math.MaxInt64-millis))
}

// NewestFirstTime is the inverse of AppendNewestFirst, for the first 8 bytes of field.
func NewestFirstTime(field []byte) int64 {
	return math.MaxInt64 - int64(binary.BigEndian.Uint64(field))
}

// CatalogTable, in the system namespace, holds the format version, tenants and datasets.
func CatalogTable() Table {
	return Table{Name: "catalog", About: "kind 0x00 names: the format version, tenants, datasets and other definitions"}
}

// CatalogKey joins a kind of catalog entry and the names that pick one out.
// With fewer names it is the prefix of all the entries below.
func CatalogKey(kind string, names ...string) []byte {
	key := append([]byte(kind), 0)
	for _, name := range names {
		key = append(append(key, name...), 0)
	}
	return key
}

// SystemTables lists the tables of the system namespace.
func SystemTables() []Table {
	return []Table{CatalogTable(), TasksTable(), TaskFilesTable(), TaskBatchesTable(), UsageTable(), AuditTable()}
}

// TenantTables lists the tables that a tenant has beside those of its datasets.
func TenantTables() []Table {
	return slices.Concat(
		[]Table{OrderStatusTable(), OrderHistoryTable(), OrderIndexTable()}, NewFunnelTables("orders", 1).All(),
		ETATables(), []Table{HDFSFilesTable(), HDFSSumsTable(), HadoopJobsTable()},
	)
}
