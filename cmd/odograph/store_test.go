package main

import (
	"os"
	"strings"
	"testing"
)

func TestAMistypedStoreAddressDoesNotBecomeAFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, location := range []string{"", "s3://bucket", "hbase:localhost:2181", "hbase:/localhost", "hbase://"} {
		if _, err := openStore(t.Context(), location); err == nil || !strings.Contains(err.Error(), "hbase://zk1:2181") {
			t.Errorf("%q: %v, want an error that shows the form of an address", location, err)
		}
	}
	if made, err := os.ReadDir("."); err != nil || len(made) > 0 {
		t.Errorf("left behind %v, %v", made, err)
	}
}
