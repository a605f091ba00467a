package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/odograph/odograph/internal/kv"
	"github.com/odograph/odograph/internal/kv/hbase"
	"github.com/odograph/odograph/internal/kv/pebble"
)

// openStore opens what --store names: a folder for the embedded store, or an HBase cluster.
func openStore(ctx context.Context, location string) (kv.Store, error) {
	var store kv.Store
	var err error
	switch {
	case namesHBase(location):
		store, err = hbase.Open(ctx, location)
	case location == "" || strings.Contains(location, "://"):
		err = fmt.Errorf("the store %q is neither a folder nor hbase://zk1:2181,zk2:2181[/znode]", location)
	default:
		store, err = pebble.Open(location)
	}
	if err != nil {
		return nil, err
	}
	return store, nil
}

// namesHBase holds without the slashes too: that is a mistyped address, which must not become a folder.
func namesHBase(location string) bool { return strings.HasPrefix(strings.ToLower(location), "hbase:") }
