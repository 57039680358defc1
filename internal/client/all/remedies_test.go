package all

import (
	"context"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/client/clienttest"
	"github.com/thesis/thesis/internal/client/etcd"
	"github.com/thesis/thesis/internal/client/http"
	"github.com/thesis/thesis/internal/workload/register"
)

func TestTLSOnOneSideOnlyIsPermanent(t *testing.T) {
	t.Parallel()
	plain, secure := httptest.NewServer(nil), httptest.NewTLSServer(nil)
	defer plain.Close()
	defer secure.Close()
	httpWith := func(more string) string { return strings.TrimSuffix(plainHTTP, "}") + more + "}" }
	for _, c := range []struct {
		kind    client.Type
		options string
		server  *httptest.Server
		want    client.Outlook
		hint    string
	}{
		{http.Type, httpWith(`, "tls": {"insecure": true}`), plain, client.Permanent, "remove client.tls"},
		{etcd.Type, `{"tls": {"insecure": true}}`, plain, client.Permanent, "remove client.tls"},
		{http.Type, plainHTTP, secure, client.Permanent, "add client.tls"},
		{http.Type, plainHTTP, plain, client.MayClear, "path"},
		{http.Type, httpWith(`, "tls": {"ca": "ca", "server_name": "x.y"}`), secure, client.MayClear, "server_name"},
	} {
		cert, _ := certificate(t)
		e := client.Endpoint{Address: c.server.Listener.Addr().String(), Files: map[string][]byte{"ca": cert}}
		node := clienttest.Open(t, c.kind, c.options, e)
		options, err := c.kind.With([]byte(c.options))
		require.NoError(t, err)
		// etcd's library waits for a connection until the deadline, and only then says why it had none.
		require.EventuallyWithT(t, func(t *assert.CollectT) {
			ctx, cancel := context.WithTimeout(context.Background(), 200*time.Millisecond)
			defer cancel()
			said := node.Do(ctx, register.Write.On("k0", []byte("1"))).Error
			remedy := client.RemedyFor(options, said)
			assert.Equal(t, c.want, remedy.Outlook, said)
			assert.Contains(t, remedy.Hint, c.hint, said)
		}, clienttest.Patience/6, time.Millisecond)
	}
}
