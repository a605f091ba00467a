//go:build integration

package hbase

import (
	"context"
	"errors"
	"strings"

	"github.com/odograph/odograph/internal/kv"
)

// Grant is the shell's create_namespace and then its grant, of rights from RWXCA.
func (s *Store) Grant(ctx context.Context, user, rights, namespace string) error {
	if _, err := s.ensureNamespace(ctx, namespace); err != nil {
		return err
	}
	scope := appendBytes(nil, 1, []byte(namespace))
	for _, right := range rights {
		scope = appendNumber(scope, 2, uint64(strings.IndexRune("RWXCA", right)))
	}
	const ofNamespace = 2
	permission := appendBytes(appendNumber(nil, 1, ofNamespace), 3, scope)
	granted := appendBytes(appendBytes(nil, 1, []byte(user)), 3, permission)
	return s.callMaster(ctx, "Grant", raw(appendBytes(nil, 1, granted)), raw(nil))
}

// Regions counts a table's regions.
func (s *Store) Regions(ctx context.Context, name kv.TableName) (int, error) {
	regions, _, err := s.tableLoads(ctx, name)
	return len(regions), err
}

// Disconnect breaks every connection, as the restart of a region server would.
func (s *Store) Disconnect() {
	for _, entry := range s.connections.Range {
		if conn := entry.(*cached[connection]).value.Load(); conn != nil {
			conn.end(errors.New("broken by the test"))
		}
	}
}
