package client

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
)

type etcdOptions struct {
	// Reads is "linearizable" or "serializable".
	Reads string `json:"reads"`
}

func defaultEtcd() Options { return &etcdOptions{Reads: "linearizable"} }

func (o *etcdOptions) Validate() error {
	if o.Reads != "linearizable" && o.Reads != "serializable" {
		return fmt.Errorf("reads is %q, and must be linearizable or serializable", o.Reads)
	}
	return nil
}

func (o *etcdOptions) Supports(workload, _ string) bool { return workload == "register" }

func (o *etcdOptions) Open(e Endpoint) (Client, error) {
	const reconnect = 20 * time.Millisecond
	conn, err := clientv3.New(clientv3.Config{
		Endpoints: []string{e.Address},
		Logger:    zap.NewNop(),
		// This counts attempts, and 0 means a hundred.
		MaxUnaryRetries: 1,
		DialOptions: []grpc.DialOption{
			grpc.WithContextDialer(e.Dial),
			grpc.WithDisableRetry(),
			grpc.WithConnectParams(grpc.ConnectParams{
				Backoff:           backoff.Config{BaseDelay: reconnect, Multiplier: 1, MaxDelay: reconnect},
				MinConnectTimeout: time.Second,
			}),
		},
	})
	c := &etcdClient{conn: conn}
	if o.Reads == "serializable" {
		c.read = []clientv3.OpOption{clientv3.WithSerializable()}
	}
	return c, err
}

type etcdClient struct {
	conn *clientv3.Client
	read []clientv3.OpOption
}

func (c *etcdClient) Do(ctx context.Context, req Request) Reply {
	reply, err := c.do(ctx, req)
	if err != nil {
		// No error of etcd's proves that a proposal will not commit.
		return broke(ctx, req, err)
	}
	return reply
}

func (c *etcdClient) do(ctx context.Context, req Request) (Reply, error) {
	switch req.F {
	case "read":
		got, err := c.conn.Get(ctx, req.Key, c.read...)
		if err != nil || len(got.Kvs) == 0 {
			return succeeded(null), err
		}
		return succeeded(got.Kvs[0].Value), nil
	case "write":
		_, err := c.conn.Put(ctx, req.Key, string(req.Value))
		return succeeded(nil), err
	}
	var pair [2]json.RawMessage
	if err := json.Unmarshal(req.Value, &pair); err != nil {
		return Reply{}, err
	}
	got, err := c.conn.Txn(ctx).
		If(clientv3.Compare(clientv3.Value(req.Key), "=", string(pair[0]))).
		Then(clientv3.OpPut(req.Key, string(pair[1]))).
		Commit()
	if err == nil && !got.Succeeded {
		return refused(ErrMismatch), nil
	}
	return succeeded(nil), err
}

func (c *etcdClient) Role(ctx context.Context) (string, error) {
	status, err := etcdserverpb.NewMaintenanceClient(c.conn.ActiveConnection()).Status(ctx, &etcdserverpb.StatusRequest{})
	if err != nil {
		return "", err
	}
	if status.GetLeader() != 0 && status.GetLeader() == status.GetHeader().GetMemberId() {
		return Leader, nil
	}
	return Follower, nil
}

func (c *etcdClient) Close() { _ = c.conn.Close() }
