package remote

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/thesis/thesis/internal/version"
)

const (
	// maxLookup is how long a host's name may take to show that it is this machine's.
	maxLookup = 2 * time.Second
	// maxAnswer bounds the bodies that the library reads whole: errors and tokens.
	maxAnswer = 1 << 20
)

var errPlainHTTP = errors.New("it asks for plain HTTP, which only a registry on this machine's loopback may use")

// network carries the requests for one registry, with those to its token server and its storage.
type network struct {
	silence time.Duration
	// loopback is the registry's host, if that is this machine.
	loopback string
	// local reaches only the loopback. As Docker does there, it takes any certificate.
	local, public *http.Transport
	// answered is set once the registry has said anything.
	answered atomic.Bool
}

func newNetwork(certificates *tls.Config, loopback string, silence time.Duration) *network {
	unverified := certificates.Clone()
	unverified.InsecureSkipVerify = true
	onlyLoopback := net.Dialer{Control: func(_, address string, _ syscall.RawConn) error {
		if to, err := netip.ParseAddrPort(address); err != nil || !to.Addr().IsLoopback() {
			return errPlainHTTP
		}
		return nil
	}}
	// Neither speaks HTTP/2: a try after a stall must get a new connection, and each layer is quicker on its own.
	return &network{
		silence: silence, loopback: loopback,
		local: &http.Transport{
			DialContext: onlyLoopback.DialContext, TLSClientConfig: unverified, DisableCompression: true,
		},
		public: &http.Transport{
			Proxy: http.ProxyFromEnvironment, TLSClientConfig: certificates, DisableCompression: true,
		},
	}
}

func (n *network) close() {
	n.local.CloseIdleConnections()
	n.public.CloseIdleConnections()
}

// RoundTrip ends a request at a silence, and turns an answer that asks for another try into a busyError.
func (n *network) RoundTrip(request *http.Request) (*http.Response, error) {
	carrier := n.public
	if host := request.URL.Hostname(); n.loopback != "" && (host == n.loopback || namesLoopback(host)) {
		carrier = n.local
	} else if request.URL.Scheme != "https" && request.URL.Path == "/v2/" && request.Response == nil {
		// The library tries a private address with no TLS too. What TLS met is then the failure to tell of.
		return nil, errors.ErrUnsupported
	} else if request.URL.Scheme != "https" {
		return nil, errPlainHTTP
	}
	ctx, cancel := context.WithCancelCause(request.Context())
	body := &watchedBody{ctx: ctx, cancel: cancel, silence: n.silence}
	body.timer = time.AfterFunc(n.silence, func() { cancel(silentError(n.silence)) })
	request = request.Clone(ctx)
	request.Header.Set("User-Agent", "thesis/"+version.Build().Version)
	reply, err := carrier.RoundTrip(request)
	if body.timer.Stop(); err != nil {
		defer cancel(nil)
		return nil, body.explain(err)
	}
	n.answered.Store(true)
	body.ReadCloser, reply.Body = reply.Body, body
	if busy, ok := busyOf(reply); ok {
		_ = body.Close()
		return nil, busy
	}
	if ctx.Value(contentKey{}) == nil || reply.StatusCode >= http.StatusMultipleChoices {
		reply.Body = http.MaxBytesReader(nil, body, maxAnswer)
	}
	return reply, nil
}

// contentKey marks the context of a request whose caller bounds the body.
type contentKey struct{}

// silentError is how long a registry said nothing.
type silentError time.Duration

func (e silentError) Error() string { return fmt.Sprintf("it said nothing for %s", time.Duration(e)) }

// watchedBody counts a silence only while it is being read, so a slow reader is not taken for a slow registry.
type watchedBody struct {
	io.ReadCloser
	ctx     context.Context
	cancel  context.CancelCauseFunc
	timer   *time.Timer
	silence time.Duration
}

func (b *watchedBody) Read(p []byte) (int, error) {
	b.timer.Reset(b.silence)
	n, err := b.ReadCloser.Read(p)
	b.timer.Stop()
	return n, b.explain(err)
}

func (b *watchedBody) explain(err error) error {
	if err != nil && !errors.Is(err, io.EOF) && b.ctx.Err() != nil {
		return context.Cause(b.ctx)
	}
	return err
}

func (b *watchedBody) Close() error {
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}

func namesLoopback(host string) bool {
	address, _ := netip.ParseAddr(host)
	return host == "localhost" || address.IsLoopback()
}

func isLoopback(ctx context.Context, host string) bool {
	if namesLoopback(host) {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, maxLookup)
	defer cancel()
	addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	return len(addresses) > 0 && !slices.ContainsFunc(addresses, func(a netip.Addr) bool { return !a.IsLoopback() })
}
