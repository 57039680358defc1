// Package etcd is the client for etcd's v3 API.
package etcd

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
	"google.golang.org/grpc/status"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/workload"
)

// Type is the client.
var Type = client.Type{
	Name:     "etcd",
	Defaults: func() client.Options { return &options{Reads: "linearizable"} },
	Product:  client.Product{Names: `etcd`, Port: 2379, Supporting: true},
	Native:   true,
}

type options struct {
	// Reads is "linearizable" or "serializable".
	Reads    string        `json:"reads"`
	User     client.Secret `json:"user"`
	Password client.Secret `json:"password"`
	client.Secured
}

func (o *options) Validate() error {
	if o.Reads != "linearizable" && o.Reads != "serializable" {
		return fmt.Errorf("reads is %q, and must be linearizable or serializable", o.Reads)
	} else if o.User == (client.Secret{}) && o.Password != (client.Secret{}) {
		return errors.New("password needs user")
	}
	return o.TLS.Validate()
}

func (*options) Serves(op workload.Operation) bool { return handlers[op] != nil }

func (*options) Roles() client.Roles { return client.OneLeader }

func (o *options) Open(e client.Endpoint) (client.Client, error) {
	const reconnect = 20 * time.Millisecond
	e, err := o.TLS.Secure(e, "h2")
	if err != nil {
		return nil, err
	}
	c := &node{workloadOptions: e.WorkloadOptions, user: o.User.In(e.Secrets), password: o.Password.In(e.Secrets)}
	c.api, err = clientv3.New(clientv3.Config{
		Endpoints: []string{e.Address},
		Logger:    zap.NewNop(),
		// This counts attempts, and 0 means a hundred.
		MaxUnaryRetries: 1,
		DialOptions: []grpc.DialOption{
			grpc.WithContextDialer(e.Dial),
			grpc.WithDisableRetry(),
			grpc.WithChainUnaryInterceptor(c.noteUnconnected),
			grpc.WithConnectParams(grpc.ConnectParams{
				Backoff:           backoff.Config{BaseDelay: reconnect, Multiplier: 1, MaxDelay: reconnect},
				MinConnectTimeout: time.Second,
			}),
		},
	})
	if o.Reads == "serializable" {
		c.read = []clientv3.OpOption{clientv3.WithSerializable()}
	}
	return c, err
}

type node struct {
	api             *clientv3.Client
	read            []clientv3.OpOption
	workloadOptions json.RawMessage
	// The client logs in by itself, since the library would wait for that in Open.
	user, password, token string
	// unconnected is why the last call waited in vain for a connection, if it did.
	unconnected string
}

// noteUnconnected keeps what gRPC says of the connection, since etcd's library reports only the deadline.
func (c *node) noteUnconnected(
	ctx context.Context, method string, req, reply any, conn *grpc.ClientConn, call grpc.UnaryInvoker,
	options ...grpc.CallOption,
) error {
	err := call(ctx, method, req, reply, conn, options...)
	_, c.unconnected, _ = strings.Cut(status.Convert(err).Message(), "latest balancer error: ")
	return err
}

func (c *node) logIn(ctx context.Context) (context.Context, error) {
	if c.user == "" {
		return ctx, nil
	}
	if c.token == "" {
		got, err := c.api.Authenticate(ctx, c.user, c.password)
		if err != nil {
			return ctx, err
		}
		c.token = got.Token
	}
	return metadata.AppendToOutgoingContext(ctx, rpctypes.TokenFieldNameGRPC, c.token), nil
}

// notice forgets a token that the node no longer takes, as after a restart.
func (c *node) notice(err error) {
	if err = rpctypes.Error(err); errors.Is(err, rpctypes.ErrInvalidAuthToken) || errors.Is(err, rpctypes.ErrAuthOldRevision) {
		c.token = ""
	}
}

func (c *node) Do(ctx context.Context, req workload.Request) client.Reply {
	c.unconnected = ""
	reply := c.do(ctx, req)
	if c.unconnected != "" {
		reply.Error = client.ErrTimeout + ": " + c.unconnected
	}
	return reply
}

func (c *node) do(ctx context.Context, req workload.Request) client.Reply {
	handle := handlers[req.Operation]
	if handle == nil {
		return client.NoHandler(req)
	}
	ctx, err := c.logIn(ctx)
	if err != nil {
		return client.Unsent(ctx, err)
	}
	reply, err := handle(c, ctx, req)
	if err != nil {
		c.notice(err)
		// No error of etcd's proves that a proposal will not commit.
		return client.Broke(ctx, req, err)
	}
	return reply
}

func (c *node) Role(ctx context.Context) (string, error) {
	ctx, err := c.logIn(ctx)
	if err != nil && c.unconnected != "" {
		return "", errors.New(client.ErrTimeout + ": " + c.unconnected)
	} else if err != nil {
		return "", err
	}
	member, err := etcdserverpb.NewMaintenanceClient(c.api.ActiveConnection()).Status(ctx, &etcdserverpb.StatusRequest{})
	if err != nil {
		c.notice(err)
		return "", err
	}
	if member.GetLeader() != 0 && member.GetLeader() == member.GetHeader().GetMemberId() {
		return client.Leader, nil
	}
	return client.Follower, nil
}

func (c *node) Close() { _ = c.api.Close() }
