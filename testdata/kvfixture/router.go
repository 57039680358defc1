package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"go.etcd.io/raft/v3"
)

// forwardedHeader marks a write that must not be forwarded again.
const forwardedHeader = "Kv-Forwarded"

// A router takes writes to the leader.
type router struct {
	node *node
	http *http.Transport // sends a PUT or POST again only if none of it was written
}

func newRouter(n *node) *router {
	return &router{node: n, http: &http.Transport{
		DialContext:         (&net.Dialer{Timeout: requestTimeout}).DialContext,
		MaxIdleConnsPerHost: 16,
		IdleConnTimeout:     10 * time.Second,
		DisableCompression:  true,
	}}
}

func (r *router) write(ctx context.Context, c command) result {
	v := r.awaitLeader(ctx)
	switch v.Lead {
	case raft.None:
		return result{err: errRefused}
	case r.node.id:
		return r.node.do(ctx, &request{command: c})
	}
	res, err := r.forward(ctx, v, c)
	if err != nil && r.node.bug == doubleApply && ctx.Err() == nil {
		time.Sleep(50 * time.Millisecond)
		return r.write(ctx, c)
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		select { // the leader is probably gone: spare the client a busy loop
		case <-v.current.Done():
		case <-time.After(leaderWait):
		}
		return result{err: errRefused}
	}
	if err != nil {
		return result{err: errUnknown}
	}
	return res
}

// awaitLeader returns the first view with a leader, or the last without.
func (r *router) awaitLeader(ctx context.Context) *view {
	v := r.node.view.Load()
	if v.Lead != raft.None {
		return v
	}
	ctx, cancel := context.WithTimeout(ctx, leaderWait)
	defer cancel()
	for v.Lead == raft.None {
		select {
		case <-v.current.Done():
			v = r.node.view.Load()
		case <-ctx.Done():
			return v
		}
	}
	return v
}

// forward asks the leader of v, and gives up when v ends. An error means that
// no reply came.
func (r *router) forward(ctx context.Context, v *view, c command) (result, error) {
	addr := r.node.link.addr(v.Lead)
	if addr == nil {
		return result{err: errRefused}, nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(v.current, cancel)()

	method, target := http.MethodPut, "http://"+addr.String()+"/kv/"+url.PathEscape(c.Key)
	if c.CAS {
		method, target = http.MethodPost, target+"/cas"
	}
	data, err := json.Marshal(body{Old: c.Old, Value: &c.Value})
	if err != nil {
		return result{}, err
	}
	req, err := http.NewRequestWithContext(ctx, method, target, bytes.NewReader(data))
	if err != nil {
		return result{}, err
	}
	req.Header.Set(forwardedHeader, "1")
	resp, err := r.http.RoundTrip(req)
	if err != nil {
		return result{}, err
	}
	// The status says it all; reading on only keeps the connection usable.
	_, _ = io.Copy(io.Discard, resp.Body)
	_ = resp.Body.Close()
	switch resp.StatusCode {
	case http.StatusOK:
		return result{value: c.Value}, nil
	case errMismatch.status:
		return result{err: errMismatch}, nil
	case errRefused.status:
		return result{err: errRefused}, nil
	default:
		return result{err: errUnknown}, nil
	}
}
