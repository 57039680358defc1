package etcd

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/client/clienttest"
	"github.com/thesis/thesis/internal/workload/register"
	"github.com/thesis/thesis/pkg/oracle"
)

func TestEtcd(t *testing.T) {
	t.Parallel()
	e := client.Endpoint{Address: clienttest.StartEtcd(t, "http")}
	clienttest.BehavesInEveryWorkload(t, Type, `{}`, e)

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
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server, kv := grpc.NewServer(), &leaderless{}
	etcdserverpb.RegisterKVServer(server, kv)
	go func() { _ = server.Serve(l) }()
	defer server.Stop()

	c := clienttest.Open(t, Type, `{"reads": "serializable"}`, client.Endpoint{Address: l.Addr().String()})
	require.Equal(t, oracle.Info, clienttest.Do(t, c, register.Write, "k0", "1").Type)
	require.Equal(t, oracle.Fail, clienttest.Do(t, c, register.Read, "k0", "").Type)
	require.EqualValues(t, 1, kv.puts.Load())
	require.EqualValues(t, 1, kv.serializable.Load())
}
