package cluster

import (
	"regexp"
	"slices"
	"sync"

	"github.com/thesis/thesis/internal/system"
)

// tailSize is room for an error, and the stack trace that follows it.
const tailSize = 64 << 10

// outputTail keeps the end of what a service has printed since it started.
type outputTail struct {
	mu   sync.Mutex
	text []byte
}

func (t *outputTail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.text = append(t.text, p...); len(t.text) > 2*tailSize {
		t.text = slices.Delete(t.text, 0, len(t.text)-tailSize)
	}
	return len(p), nil
}

// take returns the tail, and starts a new one.
func (t *outputTail) take() []byte {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := t.text[max(0, len(t.text)-tailSize):]
	t.text = nil
	return text
}

var noRoom = regexp.MustCompile(`(?i)no space left on device|\bENOSPC\b`)

// lackedRoom reports whether the world's storage may have caused an exit. Storage that is not full now may still have
// refused one large allocation, or been freed since, so the service's last output counts too. It does not where a
// fault, or a size in the Compose file, could explain it.
func (m *Member) lackedRoom(output []byte) bool {
	explained := m.faulted || m.Spec.ShmSize > 0 || slices.ContainsFunc(m.Spec.Mounts, system.Mount.Sized)
	return m.cluster.backend.Full() || !explained && noRoom.Match(output)
}
