// Package hbase is the back end of kv for an HBase cluster, version 2.4 or later.
//
// gohbase provides the messages and the ZooKeeper lookup. The connection is ours, because gohbase's has
// neither Kerberos nor TLS. So are routing and retries, because its top-level client can lose rows in a
// scan, holds calls back to batch them, and can stay bound to a dead server. Nothing here keeps state on
// a region server between calls, so any request can be sent again.
//
// The package knows nothing of what the bytes mean.
package hbase

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"path"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tsuna/gohbase/pb"
	"github.com/tsuna/gohbase/zk"

	"github.com/odograph/odograph/internal/kv"
)

const (
	// callTimeout bounds one read or write with its retries, and one page of a scan.
	callTimeout = 15 * time.Second
	// pingTimeout outlasts the move of a region.
	pingTimeout = 3 * time.Second
)

// Store is a client of one cluster.
type Store struct {
	hosts, znode string
	security     security

	master, meta *locator
	connections  sync.Map // endpoint to *cached[connection]
	regionLists  sync.Map // kv.TableName to *cached[regionList]
	closed       atomic.Bool
}

// Open connects to the cluster at hbase://zk1:2181,zk2:2181[/znode][?options], and fails if it does not answer.
// docs/hbase-security.md lists the options.
func Open(ctx context.Context, url string) (*Store, error) {
	url, options, _ := strings.Cut(url, "?")
	hosts, znode, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	logrusToSlog()
	s := &Store{hosts: hosts, znode: znode}
	if s.security, err = parseSecurity(options); err != nil {
		return nil, fmt.Errorf("the options of %s: %w", url, err)
	}
	s.master = newLocator(hosts, znode, zk.Master)
	s.meta = newLocator(hosts, znode, zk.Meta)
	if err := s.checkVersion(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("connect to HBase at %s: %w", url, err), s.Close())
	}
	return s, nil
}

func parseURL(url string) (hosts, znode string, err error) {
	invalid := fmt.Errorf("%q is not an HBase address: write it as hbase://zk1:2181,zk2:2181[/znode]", url)
	scheme, rest, _ := strings.Cut(url, "://")
	if !strings.EqualFold(scheme, "hbase") || strings.ContainsAny(rest, "@?#") {
		return "", "", invalid
	}
	hosts, znode, _ = strings.Cut(rest, "/")
	servers := strings.Split(hosts, ",")
	for i, server := range servers {
		server = strings.TrimSpace(server)
		if strings.LastIndex(server, ":") <= strings.LastIndex(server, "]") {
			server += ":2181"
		}
		host, port, err := net.SplitHostPort(server)
		number, portErr := strconv.ParseUint(port, 10, 16)
		if err != nil || portErr != nil || host == "" || number == 0 {
			return "", "", invalid
		}
		servers[i] = server
	}
	return strings.Join(servers, ","), path.Join("/", cmp.Or(znode, "hbase")), nil
}

// checkVersion keeps out servers that would ignore the conditions in a batch of swaps and apply them all.
func (s *Store) checkVersion(ctx context.Context) error {
	const versionOnly = 0
	status, err := s.clusterStatus(ctx, versionOnly)
	if err != nil {
		return err
	}
	return supported(status.GetHbaseVersion().GetVersion())
}

// clusterStatus asks the master for one part of the status, since the whole lists every region.
func (s *Store) clusterStatus(ctx context.Context, part uint64) (*pb.ClusterStatus, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	const options = 1
	var response pb.GetClusterStatusResponse
	err := s.callMaster(ctx, "GetClusterStatus", raw(appendNumber(nil, options, part)), &response)
	return response.GetClusterStatus(), err
}

func supported(version string) error {
	var major, minor int
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err != nil || major < 2 || major == 2 && minor < 4 {
		return fmt.Errorf("the cluster runs HBase %q, and 2.4 or later is needed", version)
	}
	return nil
}

// Address implements kv.Store.
func (s *Store) Address() string { return "hbase://" + s.hosts + s.znode }

// Table implements kv.Store.
func (s *Store) Table(name kv.TableName) kv.Table { return table{s, name} }

// Ping succeeds when hbase:meta is served and, once tables are in use, so is a region of one of them.
// It does not ask for all: one lost region server must not take every Odograph server out of service.
func (s *Store) Ping(ctx context.Context) error {
	return retry(ctx, pingTimeout, func(ctx context.Context) error {
		err := s.onMeta(ctx, func(meta *regionLocation) error { return s.probe(ctx, meta) })
		if err != nil {
			return err
		}
		for name := range s.regionLists.Range {
			failure := s.onRegions(ctx, name.(kv.TableName), func(regions regionList) error {
				var err error
				for _, region := range regions {
					if err = s.probe(ctx, region); err == nil {
						break
					}
				}
				return err
			})
			if failure == nil {
				return nil
			} else if !errors.Is(failure, kv.ErrNoTable) {
				err = failure
			}
		}
		return err
	})
}

// Close ends the connections. Calls in flight fail.
func (s *Store) Close() error {
	s.closed.Store(true)
	for _, entry := range s.connections.Range {
		if conn := entry.(*cached[connection]).value.Load(); conn != nil {
			conn.end(errClosed)
		}
	}
	return nil
}
