package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/metadata"
)

type etcdOptions struct {
	// Reads is "linearizable" or "serializable".
	Reads    string `json:"reads"`
	User     Secret `json:"user"`
	Password Secret `json:"password"`
	secured
}

func defaultEtcd() Options { return &etcdOptions{Reads: "linearizable"} }

func (o *etcdOptions) Validate() error {
	if o.Reads != "linearizable" && o.Reads != "serializable" {
		return fmt.Errorf("reads is %q, and must be linearizable or serializable", o.Reads)
	} else if o.User == (Secret{}) && o.Password != (Secret{}) {
		return errors.New("password needs user")
	}
	return o.TLS.validate()
}

func (*etcdOptions) Supports(_, _ string) bool { return true }

func (o *etcdOptions) Open(e Endpoint) (Client, error) {
	const reconnect = 20 * time.Millisecond
	e, err := o.TLS.secure(e, "h2")
	if err != nil {
		return nil, err
	}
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
	c := &etcdClient{conn: conn, workload: e.Workload, user: o.User.In(e.Secrets), password: o.Password.In(e.Secrets)}
	if o.Reads == "serializable" {
		c.read = []clientv3.OpOption{clientv3.WithSerializable()}
	}
	return c, err
}

type etcdClient struct {
	conn     *clientv3.Client
	read     []clientv3.OpOption
	workload string
	// The client logs in by itself, since the library would wait for that in Open.
	user, password, token string
}

func (c *etcdClient) logIn(ctx context.Context) (context.Context, error) {
	if c.user == "" {
		return ctx, nil
	}
	if c.token == "" {
		got, err := c.conn.Authenticate(ctx, c.user, c.password)
		if err != nil {
			return ctx, err
		}
		c.token = got.Token
	}
	return metadata.AppendToOutgoingContext(ctx, rpctypes.TokenFieldNameGRPC, c.token), nil
}

// notice forgets a token that the node no longer takes, as after a restart.
func (c *etcdClient) notice(err error) {
	if err = rpctypes.Error(err); errors.Is(err, rpctypes.ErrInvalidAuthToken) || errors.Is(err, rpctypes.ErrAuthOldRevision) {
		c.token = ""
	}
}

func (c *etcdClient) Do(ctx context.Context, req Request) Reply {
	ctx, err := c.logIn(ctx)
	if err != nil {
		return Unsent(ctx, err)
	}
	reply, err := c.do(ctx, req)
	if err != nil {
		c.notice(err)
		// No error of etcd's proves that a proposal will not commit.
		return broke(ctx, req, err)
	}
	return reply
}

func (c *etcdClient) do(ctx context.Context, req Request) (Reply, error) {
	switch {
	case req.F == FTxn:
		return c.transact(ctx, StepsOf(req.Value))
	case req.F == "add":
		_, err := c.conn.Put(ctx, req.Key+"/"+string(req.Value), string(req.Value))
		return succeeded(nil), err
	case c.workload == Set:
		got, err := c.conn.Get(ctx, req.Key+"/", append(c.read, clientv3.WithPrefix())...)
		if err != nil {
			return Reply{}, err
		}
		members := make([]string, len(got.Kvs))
		for i, kv := range got.Kvs {
			members[i] = string(kv.Value)
		}
		return succeeded(storedList(members)), nil
	case req.F == "read":
		got, err := c.conn.Get(ctx, req.Key, c.read...)
		if err != nil || len(got.Kvs) == 0 {
			return succeeded(null), err
		}
		return succeeded(stored(string(got.Kvs[0].Value))), nil
	case req.F == "write":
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

// transact reads every key at one revision, and writes only if none has changed since.
func (c *etcdClient) transact(ctx context.Context, steps []Step) (Reply, error) {
	gets := make([]clientv3.Op, len(steps))
	for i, step := range steps {
		gets[i] = clientv3.OpGet(step.Key, c.read...)
	}
	got, err := c.conn.Txn(ctx).Then(gets...).Commit()
	if err != nil {
		c.notice(err)
		return Unsent(ctx, err), nil
	} else if len(got.Responses) != len(steps) {
		return Malformed("%d answers came for %d reads", len(got.Responses), len(steps)), nil
	}
	lists, changed := map[string][]string{}, map[string]bool{}
	var unchanged []clientv3.Cmp
	for i, step := range steps {
		var revision int64
		for _, kv := range got.Responses[i].GetResponseRange().GetKvs() {
			lists[step.Key], revision = strings.Split(string(kv.Value), ","), kv.ModRevision
		}
		unchanged = append(unchanged, clientv3.Compare(clientv3.ModRevision(step.Key), "=", revision))
	}
	for i, step := range steps {
		if step.Appends() {
			lists[step.Key], changed[step.Key] = append(lists[step.Key], string(step.Value)), true
		} else {
			steps[i].Value = storedList(lists[step.Key])
		}
	}
	var puts []clientv3.Op
	for key := range changed {
		puts = append(puts, clientv3.OpPut(key, strings.Join(lists[key], ",")))
	}
	if len(puts) > 0 {
		if got, err = c.conn.Txn(ctx).If(unchanged...).Then(puts...).Commit(); err == nil && !got.Succeeded {
			return refused(ErrConflict), nil
		}
	}
	return succeeded(EncodeSteps(steps)), err
}

func (c *etcdClient) Role(ctx context.Context) (string, error) {
	ctx, err := c.logIn(ctx)
	if err != nil {
		return "", err
	}
	status, err := etcdserverpb.NewMaintenanceClient(c.conn.ActiveConnection()).Status(ctx, &etcdserverpb.StatusRequest{})
	if err != nil {
		c.notice(err)
		return "", err
	}
	if status.GetLeader() != 0 && status.GetLeader() == status.GetHeader().GetMemberId() {
		return Leader, nil
	}
	return Follower, nil
}

func (c *etcdClient) Close() { _ = c.conn.Close() }
