package etcd

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/client/clienttest"
	"github.com/thesis/thesis/internal/workload/bank"
	"github.com/thesis/thesis/internal/workload/counter"
	"github.com/thesis/thesis/internal/workload/lock"
	"github.com/thesis/thesis/internal/workload/log"
	"github.com/thesis/thesis/internal/workload/queue"
	"github.com/thesis/thesis/internal/workload/register"
	"github.com/thesis/thesis/pkg/oracle"
)

func TestEtcd(t *testing.T) {
	t.Parallel()
	e := client.Endpoint{Address: clienttest.StartEtcd(t, "http")}
	clienttest.BehavesInEveryWorkload(t, Type, `{}`, e)

	c := clienttest.Open(t, Type, `{}`, e)
	_, err := c.(*node).api.Delete(t.Context(), bankPrefix, clientv3.WithPrefix())
	require.NoError(t, err)
	clienttest.Must(t, c, bank.Open, "", "["+strings.Repeat("1,", 2*maxTxnOps)+"1]")
	require.Equal(t, 2*maxTxnOps, strings.Count(clienttest.Must(t, c, bank.Read, "", ""), ","))
	clienttest.Must(t, c, register.Write, "text", `"a"`)
	require.True(t, clienttest.Do(t, c, counter.Add, "text", "1").Malformed)

	admin, ctx := clienttest.Open(t, Type, `{}`, e).(*node).api, t.Context()
	_, added := admin.UserAdd(ctx, "root", "sesame")
	_, granted := admin.UserGrantRole(ctx, "root", "root")
	_, enabled := admin.AuthEnable(ctx)
	require.NoError(t, errors.Join(added, granted, enabled))
	clienttest.Must(t, clienttest.Open(t, Type, `{"user": "root", "password": "sesame"}`, e), register.Write, "k0", "9")
	require.Equal(t, oracle.Fail, clienttest.Do(t, clienttest.Open(t, Type, `{"user": "root", "password": "wrong"}`, e), register.Write, "k0", "10").Type)
}

// leaderless answers with the error that etcd's library is most eager to retry.
type leaderless struct {
	etcdserverpb.UnimplementedKVServer
	puts, serializable atomic.Int64
}

func (s *leaderless) Put(context.Context, *etcdserverpb.PutRequest) (*etcdserverpb.PutResponse, error) {
	s.puts.Add(1)
	return nil, rpctypes.ErrGRPCNoLeader
}

func (s *leaderless) Range(_ context.Context, r *etcdserverpb.RangeRequest) (*etcdserverpb.RangeResponse, error) {
	if r.GetSerializable() {
		s.serializable.Add(1)
	}
	return nil, rpctypes.ErrGRPCNoLeader
}

func TestEtcdSendsOnceAndDoubtsEveryError(t *testing.T) {
	t.Parallel()
	kv := &leaderless{}
	c := clienttest.Open(t, Type, `{"reads": "serializable"}`, serve(t, kv))
	require.Equal(t, oracle.Info, clienttest.Do(t, c, register.Write, "k0", "1").Type)
	require.Equal(t, oracle.Fail, clienttest.Do(t, c, register.Read, "k0", "").Type)
	require.EqualValues(t, 1, kv.puts.Load())
	require.EqualValues(t, 1, kv.serializable.Load())
}

// contested has a 5 at every key, and gives one answer to every write.
type contested struct {
	etcdserverpb.UnimplementedKVServer
	readErr, writeErr error
	writes            atomic.Int64
}

func (s *contested) Put(context.Context, *etcdserverpb.PutRequest) (*etcdserverpb.PutResponse, error) {
	s.writes.Add(1)
	return &etcdserverpb.PutResponse{}, s.writeErr
}

func (s *contested) Range(context.Context, *etcdserverpb.RangeRequest) (*etcdserverpb.RangeResponse, error) {
	return &etcdserverpb.RangeResponse{Kvs: []*mvccpb.KeyValue{{Key: []byte("k"), Value: []byte("5")}}}, s.readErr
}

func (s *contested) Txn(ctx context.Context, r *etcdserverpb.TxnRequest) (*etcdserverpb.TxnResponse, error) {
	got := &etcdserverpb.TxnResponse{}
	if len(r.GetCompare()) > 0 {
		s.writes.Add(1)
		return got, s.writeErr
	}
	for range r.GetSuccess() {
		found, _ := s.Range(ctx, nil)
		got.Responses = append(got.Responses,
			&etcdserverpb.ResponseOp{Response: &etcdserverpb.ResponseOp_ResponseRange{ResponseRange: found}})
	}
	return got, s.readErr
}

func serve(t *testing.T, kv etcdserverpb.KVServer) client.Endpoint {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server := grpc.NewServer()
	etcdserverpb.RegisterKVServer(server, kv)
	go func() { _ = server.Serve(l) }()
	t.Cleanup(server.Stop)
	return client.Endpoint{Address: l.Addr().String()}
}

func TestEtcdDoubtsAnOperationOnlyOnceItsWriteIsSent(t *testing.T) {
	t.Parallel()
	failing, unreadable := &contested{writeErr: rpctypes.ErrGRPCNoLeader}, &contested{readErr: rpctypes.ErrGRPCNoLeader}
	doubtful := clienttest.Open(t, Type, `{}`, serve(t, failing))
	beaten := clienttest.Open(t, Type, `{}`, serve(t, &contested{}))
	e := serve(t, unreadable)
	e.WorkloadOptions = []byte(`{"lease": "1s"}`)
	early := clienttest.Open(t, Type, `{}`, e)
	for _, req := range clienttest.Writes {
		if req.Operation == log.Send {
			continue
		}
		assert.Equal(t, oracle.Info, clienttest.Send(t, doubtful, req).Type, req.F)
		assert.EqualValues(t, 1, failing.writes.Swap(0), req.F)
		switch req.Operation {
		case bank.Transfer, counter.Add, queue.Dequeue:
			assert.Equal(t, client.Refused(client.ErrConflict), clienttest.Send(t, beaten, req), req.F)
			fallthrough
		case lock.Acquire:
			assert.Equal(t, oracle.Fail, clienttest.Send(t, early, req).Type, req.F)
			assert.Zero(t, unreadable.writes.Load(), req.F)
		}
	}
}
