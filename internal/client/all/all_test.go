package all

import (
	"cmp"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/client/clienttest"
	"github.com/thesis/thesis/internal/client/etcd"
	"github.com/thesis/thesis/internal/client/postgres"
	"github.com/thesis/thesis/internal/client/redis"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/internal/workload/register"
	"github.com/thesis/thesis/pkg/schema"
)

func TestOptionsThatWouldBeIgnoredAreRefused(t *testing.T) {
	for _, c := range [][3]string{
		{"etcd", `{"password": "p"}`, "password needs user"},
		{"redis", `{"sentinel": {"password": "p"}}`, "sentinel needs both"},
		{"postgres", `{"transfer": "atomically"}`, "must be read-then-write or atomic"},
		{"postgres", `{"settings": {"Default_Transaction_Isolation": "read committed"}}`, "use isolation"},
	} {
		_, err := OptionsOf(schema.Client{Type: c[0], Options: json.RawMessage(c[1])})
		assert.ErrorContains(t, err, c[2])
	}
}

func TestUnknownType(t *testing.T) {
	_, err := Lookup("htp")
	require.ErrorContains(t, err, `"http"`)
}

func TestAnOperationWithNoHandlerIsNeverSent(t *testing.T) {
	for _, op := range []workload.Operation{
		{Workload: "shop", F: "transfer"}, {Workload: "register", F: "delete"}, {Workload: "counter", F: "increment"},
	} {
		for _, kind := range Types {
			options := map[string]string{"http": plainHTTP}[kind.Name]
			if client.ProgramOf(kind.Defaults()) != nil {
				continue // The program is the handler of every operation.
			}
			o, err := kind.With([]byte(cmp.Or(options, "{}")))
			require.NoError(t, err)
			assert.False(t, o.Serves(op), kind.Name)
			c := clienttest.Open(t, kind, cmp.Or(options, "{}"), client.Endpoint{Address: clienttest.FreeAddress(t)})
			assert.Equal(t, client.NoHandler(op.On("k0", nil)), clienttest.Do(t, c, op, "k0", "1"), kind.Name)
		}
	}
}

func TestTheReadOfOneWorkloadIsNotAnothers(t *testing.T) {
	for _, kind := range []client.Type{etcd.Type, postgres.Type, redis.Type} {
		other := register.Read
		assert.True(t, kind.Defaults().Serves(other))
		other.Workload = "gauge"
		assert.False(t, kind.Defaults().Serves(other))
	}
}

const plainHTTP = `{"read": {"path": "/kv/$key"}, "write": {"path": "/kv/$key", "body": "$value"}}`
