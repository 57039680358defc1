package doctor

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

func TestASystemIsExaminedForLimitsThatTheEngineLacks(t *testing.T) {
	engine := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(map[string]any{"ApiVersion": "1.41", "PidsLimit": true})
	}))
	defer engine.Close()
	t.Setenv("DOCKER_HOST", "tcp://"+engine.Listener.Addr().String())
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	for _, name := range []string{"DOCKER_CONTEXT", "DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH"} {
		t.Setenv(name, "")
	}
	sys := system.System{Services: []system.Service{{Name: "a"}, {Name: "b"}}}
	sys.Services[0].Pids = 9
	assert.Nil(t, ExamineSystem(t.Context(), "docker", sys))

	sys.Services[1].Memory = 1 << 30
	refusal := ExamineSystem(t.Context(), "docker", sys)
	require.NotNil(t, refusal)
	assert.Equal(t, schema.HostUnfit, refusal.Reason.Code)
	assert.Contains(t, refusal.Reason.Message, "b: this engine cannot enforce mem_limit")
	assert.True(t, refusal.Among([]Probe{*ExamineSystem(t.Context(), "docker", sys)}))
}
