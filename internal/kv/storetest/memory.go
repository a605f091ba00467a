//go:build !integration

package storetest

import (
	"github.com/odograph/odograph/internal/kv"
	"github.com/odograph/odograph/internal/kv/pebble"
)

func open(bool) (kv.Store, error) { return pebble.OpenMemory() }
