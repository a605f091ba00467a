package hbase

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/tsuna/gohbase/pb"

	"github.com/odograph/odograph/internal/kv"
)

const (
	compression = "ZSTD"
	// fallbackCompression needs no library beyond Java's own.
	fallbackCompression = "GZ"
)

// familySettings are the attributes of the column family, as both the shell and the master name them.
func familySettings(spec kv.TableSpec, compression string) [][2]string {
	// A quarter of the default size, so that a small query decodes little that it does not need.
	// With FAST_DIFF, finding a row decodes all before it in its block.
	blockSize, encoding := "16384", "FAST_DIFF"
	switch spec.Use {
	case kv.Bulky:
		blockSize, encoding = "65536", "ROW_INDEX_V1"
	case kv.Sought:
		blockSize, encoding = "8192", "ROW_INDEX_V1"
	}
	return [][2]string{
		{"VERSIONS", "1"},
		{"DATA_BLOCK_ENCODING", encoding},
		{"COMPRESSION", compression},
		{"BLOCKSIZE", blockSize},
		{"BLOOMFILTER", "ROW"},
	}
}

// CreateTable implements kv.Store. For a table that exists it needs neither the master nor the right to create.
func (s *Store) CreateTable(ctx context.Context, spec kv.TableSpec) error {
	if err := spec.Check(); err != nil {
		return err
	}
	// Asking first also makes an outage show within an ordinary deadline.
	err := retry(ctx, callTimeout, func(ctx context.Context) error {
		_, err := s.readRegions(ctx, spec.TableName)
		return err
	})
	if errors.Is(err, kv.ErrNoTable) {
		err = s.create(ctx, spec)
	}
	if err == nil {
		err = s.awaitRegions(ctx, spec.TableName)
	}
	return err
}

func (s *Store) create(ctx context.Context, spec kv.TableSpec) error {
	if spec.OnePerServer {
		servers, err := s.countServers(ctx)
		if err != nil {
			return err
		}
		spec.Splits = thinned(spec.Splits, servers)
	}
	err := s.createCompressed(ctx, spec, compression)
	if isException(err, "DoNotRetryIOException") && strings.Contains(strings.ToUpper(err.Error()), compression) {
		slog.Warn("this HBase cannot compress with ZSTD, so the table uses the slower GZ", "table", spec.TableName,
			"reason", err)
		return s.createCompressed(ctx, spec, fallbackCompression)
	}
	return err
}

func (s *Store) countServers(ctx context.Context) (int, error) {
	const namesOnly, names = 10, 11
	status, err := s.clusterStatus(ctx, namesOnly)
	return len(fields(status, names)), err
}

// thinned returns evenly spaced splits that make at most so many regions; all of them for an unknown number, 0.
func thinned(splits [][]byte, regions int) (kept [][]byte) {
	if regions == 0 || regions > len(splits) {
		return splits
	}
	for i := 1; i < regions; i++ {
		kept = append(kept, splits[i*(len(splits)+1)/regions-1])
	}
	return kept
}

func (s *Store) createCompressed(ctx context.Context, spec kv.TableSpec, compression string) error {
	family := &pb.ColumnFamilySchema{Name: []byte(kv.Family)}
	for _, setting := range familySettings(spec, compression) {
		family.Attributes = append(family.Attributes, &pb.BytesBytesPair{
			First: []byte(setting[0]), Second: []byte(setting[1]),
		})
	}
	request := &pb.CreateTableRequest{
		TableSchema: &pb.TableSchema{
			TableName: tableNameProto(spec.TableName), ColumnFamilies: []*pb.ColumnFamilySchema{family},
		},
		SplitKeys: spec.Splits,
	}
	err := s.runProcedure(ctx, "CreateTable", request)
	if isException(err, "NamespaceNotFoundException") {
		namespace := &pb.CreateNamespaceRequest{
			NamespaceDescriptor: &pb.NamespaceDescriptor{Name: []byte(spec.Namespace)},
		}
		if err := ignoring(s.runProcedure(ctx, "CreateNamespace", namespace), "NamespaceExistException"); err != nil {
			return fmt.Errorf("the namespace %s does not exist and cannot be made: %w", spec.Namespace, err)
		}
		err = s.runProcedure(ctx, "CreateTable", request)
	}
	return ignoring(err, "TableExistsException")
}

// awaitRegions waits for a table that another process may still be creating.
func (s *Store) awaitRegions(ctx context.Context, name kv.TableName) error {
	return retry(ctx, adminTimeout, func(ctx context.Context) error {
		err := s.onCurrentRegions(ctx, name, func(regions regionList) error {
			if slices.ContainsFunc(regions, func(region *regionLocation) bool { return region.address == "" }) {
				return errors.New("its regions are still being opened")
			}
			return nil
		})
		if errors.Is(err, kv.ErrNoTable) {
			return errors.New("its regions are not in hbase:meta yet")
		}
		return err
	})
}

// DropTable implements kv.Store.
func (s *Store) DropTable(ctx context.Context, name kv.TableName) error {
	if (kv.TableSpec{TableName: name}).Check() != nil {
		return nil // no table can have that name
	}
	defer s.regionLists.Delete(name)
	return retry(ctx, adminTimeout, func(ctx context.Context) error {
		err := s.runProcedure(ctx, "DisableTable", &pb.DisableTableRequest{TableName: tableNameProto(name)})
		if ignoring(err, "TableNotEnabledException") == nil {
			err = s.runProcedure(ctx, "DeleteTable", &pb.DeleteTableRequest{TableName: tableNameProto(name)})
		}
		if isException(err, "TableNotDisabledException") {
			return errors.New("another process is creating or disabling the table")
		}
		return ignoring(err, "TableNotFoundException", "NamespaceNotFoundException")
	})
}

// ListTables implements kv.Store.
func (s *Store) ListTables(ctx context.Context, namespace string) ([]kv.TableName, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var response pb.ListTableNamesByNamespaceResponse
	err := s.callMaster(ctx, "ListTableNamesByNamespace",
		&pb.ListTableNamesByNamespaceRequest{NamespaceName: &namespace}, &response)
	var names []kv.TableName
	for _, name := range response.TableName {
		names = append(names, kv.TableName{Namespace: string(name.Namespace), Name: string(name.Qualifier)})
	}
	slices.SortFunc(names, func(a, b kv.TableName) int { return strings.Compare(a.Name, b.Name) })
	return names, ignoring(err, "NamespaceNotFoundException")
}

// DropNamespace implements kv.Store.
func (s *Store) DropNamespace(ctx context.Context, namespace string) error {
	names, err := s.ListTables(ctx, namespace)
	for i := 0; i < len(names) && err == nil; i++ {
		err = s.DropTable(ctx, names[i])
	}
	if err != nil {
		return err
	}
	return ignoring(s.runProcedure(ctx, "DeleteNamespace", &pb.DeleteNamespaceRequest{NamespaceName: &namespace}),
		"NamespaceNotFoundException")
}
