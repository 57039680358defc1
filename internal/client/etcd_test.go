package client

import (
	"context"
	"errors"
	"net"
	"os/exec"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc"

	"github.com/thesis/thesis/pkg/oracle"
)

func startEtcd(t *testing.T, scheme string, args ...string) string {
	t.Helper()
	address, peer := freeAddress(t), "http://"+freeAddress(t)
	serve(t, address, exec.Command("etcd", append(args, "--data-dir", t.TempDir(), "--heartbeat-interval=10", "--election-timeout=100",
		"--listen-client-urls="+scheme+"://"+address, "--advertise-client-urls="+scheme+"://"+address,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer)...))
	return address
}

func TestEtcd(t *testing.T) {
	t.Parallel()
	e := Endpoint{Address: startEtcd(t, "http")}
	behavesInEveryWorkload(t, "etcd", `{}`, e)

	admin, ctx := open(t, "etcd", `{}`, e).(*etcdClient).conn, t.Context()
	_, added := admin.UserAdd(ctx, "root", "sesame")
	_, granted := admin.UserGrantRole(ctx, "root", "root")
	_, enabled := admin.AuthEnable(ctx)
	require.NoError(t, errors.Join(added, granted, enabled))
	must(t, open(t, "etcd", `{"user": "root", "password": "sesame"}`, e), "write", "k0", "9")
	require.Equal(t, oracle.Fail, do(t, open(t, "etcd", `{"user": "root", "password": "wrong"}`, e), "write", "k0", "10").Type)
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

	c := open(t, "etcd", `{"reads": "serializable"}`, Endpoint{Address: l.Addr().String()})
	require.Equal(t, oracle.Info, do(t, c, "write", "k0", "1").Type)
	require.Equal(t, oracle.Fail, do(t, c, "read", "k0", "").Type)
	require.EqualValues(t, 1, kv.puts.Load())
	require.EqualValues(t, 1, kv.serializable.Load())
}
