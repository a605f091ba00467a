package hbase

import (
	"encoding/binary"
	"errors"
	"net"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/tsuna/gohbase/pb"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/odograph/odograph/internal/kv"
)

const noQuotaManager = `java.lang.NullPointerException: Cannot invoke "org.apache.hadoop.hbase.quotas.` +
	`MasterQuotaManager.checkNamespaceTableAndRegionQuota(org.apache.hadoop.hbase.TableName, int)" because the return ` +
	`value of "org.apache.hadoop.hbase.master.MasterServices.getMasterQuotaManager()" is null`

// failingMaster stands in for a master whose first procedures fail, by turns in the call and in their outcome.
func failingMaster(wire net.Conn, message string, failures int) {
	for started := 0; ; {
		frame, err := readFrame(wire)
		if err != nil {
			return
		}
		var asked pb.RequestHeader
		_, _ = cutMessage(frame, &asked)
		header, class := &pb.ResponseHeader{CallId: asked.CallId}, "java.io.IOException"
		result := &pb.GetProcedureResultResponse{State: pb.GetProcedureResultResponse_FINISHED.Enum()}
		var answer proto.Message = result
		if asked.GetMethodName() == "CreateTable" {
			answer = &pb.CreateTableResponse{ProcId: new(uint64(1))}
			if started++; started <= failures && started%2 == 0 {
				header.Exception = &pb.ExceptionResponse{ExceptionClassName: &class, StackTrace: &message}
			}
		} else if started <= failures {
			result.Exception = &pb.ForeignExceptionMessage{
				GenericException: &pb.GenericExceptionMessage{ClassName: &class, Message: &message},
			}
		}
		reply := make([]byte, 4)
		for _, part := range []proto.Message{header, answer} {
			encoded, _ := proto.Marshal(part)
			reply = protowire.AppendBytes(reply, encoded)
		}
		binary.BigEndian.PutUint32(reply, uint32(len(reply)-4))
		_, _ = wire.Write(reply)
	}
}

func TestAMasterThatIsNotReadyIsAskedAgain(t *testing.T) {
	create := func(message string, failures int) (err error) {
		synctest.Test(t, func(t *testing.T) {
			ours, theirs := net.Pipe()
			go failingMaster(theirs, message, failures)
			store := &Store{master: &locator{ask: func() (string, error) { return "master", nil }}}
			entryIn[connection](&store.connections, endpoint{"master", masterService}).value.Store(newConnection(ours, ours))
			defer store.Close()
			err = store.create(t.Context(), kv.TableSpec{TableName: kv.TableName{Namespace: "n", Name: "t"}})
		})
		return err
	}
	if err := create(noQuotaManager, 5); err != nil {
		t.Error(err)
	}
	if err := create(noQuotaManager, 1<<30); !errors.Is(err, kv.ErrUnavailable) {
		t.Errorf("a master that never gets ready gave %v", err)
	}
	if err := create("java.lang.NullPointerException: another", 1); !isException(err, "IOException") {
		t.Errorf("another failure gave %v", err)
	}
}

func TestSplitsAreThinnedEvenly(t *testing.T) {
	splits := slices.Collect(slices.Chunk([]byte("1234567"), 1))
	for regions, want := range map[int]string{0: "1234567", 1: "", 2: "4", 3: "25", 4: "246", 50: "1234567"} {
		if got := string(slices.Concat(thinned(splits, regions)...)); got != want {
			t.Errorf("%d regions are split at %q, not at %q", regions, got, want)
		}
	}
}
