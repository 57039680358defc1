package engine

import (
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
)

// errNoUpgrade says that the engine does not speak another protocol at a path.
var errNoUpgrade = errors.New("the engine refused to change protocols")

// post makes a request that the client has no method for, on a connection of its own, which it also returns.
func (e *Engine) post(
	ctx context.Context, path string, header http.Header, body io.Reader,
) (*http.Response, net.Conn, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://engine"+path, body)
	if err != nil {
		return nil, nil, err
	}
	conn, err := e.api.Dialer()(ctx)
	if err != nil {
		return nil, nil, errors.Join(io.EOF, err)
	}
	request.Header = header
	dial := func(context.Context, string, string) (net.Conn, error) { return conn, nil }
	reply, err := (&http.Transport{DialContext: dial, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		_ = conn.Close()
	}
	return reply, conn, err
}

// upgrade opens a connection that speaks another protocol. Unlike the client's DialHijack, it gives up when ctx ends.
func (e *Engine) upgrade(ctx context.Context, path, protocol string, more http.Header) (net.Conn, error) {
	header := http.Header{"Connection": {"Upgrade"}, "Upgrade": {protocol}}
	maps.Copy(header, more)
	reply, conn, err := e.post(ctx, path, header, nil)
	if err != nil {
		return nil, err
	}
	if reply.StatusCode != http.StatusSwitchingProtocols {
		_ = reply.Body.Close()
		return nil, errNoUpgrade
	}
	return upgraded{conn, reply.Body}, nil
}

// upgraded reads through the reply's body, which may hold the first bytes.
type upgraded struct {
	net.Conn
	body io.Reader
}

func (u upgraded) Read(p []byte) (int, error) { return u.body.Read(p) }
