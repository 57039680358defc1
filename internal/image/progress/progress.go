// Package progress tells how far a pull has come. It does so in notes, which are plain lines that any reader can
// print, and from which a terminal can draw a bar.
package progress

import (
	"fmt"
	"strings"
	"sync"
	"time"
)

const (
	// every is the least time between two Steps of a pull.
	every = 200 * time.Millisecond

	prefix  = "pulling "
	amounts = "%.1f of %.1f MB"
)

// Step is how far a pull has come, in megabytes.
type Step struct{ Got, Size float64 }

// Parse reads a note. image is empty unless a Meter wrote it, and isStep is false for other news of that pull.
func Parse(note string) (image string, step Step, isStep bool) {
	rest, ours := strings.CutPrefix(note, prefix)
	image, news, hasNews := strings.Cut(rest, ": ")
	if !ours || !hasNews {
		return "", Step{}, false
	}
	_, err := fmt.Sscanf(news, "%f of %f MB", &step.Got, &step.Size)
	return image, step, err == nil && news == fmt.Sprintf(amounts, step.Got, step.Size)
}

// Meter sums up the layers of one pull. It is safe for concurrent use.
type Meter struct {
	image string
	note  func(string)
	began time.Time

	mu     sync.Mutex
	layers map[string]transfer
	said   time.Time
	// heldBack is set while a Step that came too soon waits for its turn. A pull that stalls sends no other.
	heldBack *time.Timer
}

type transfer struct{ got, size int64 }

// Start returns a Meter that writes to note. The caller must End it.
func Start(image string, note func(string)) *Meter {
	now := time.Now()
	return &Meter{image: image, note: note, began: now, said: now, layers: map[string]transfer{}}
}

// Expect counts a layer that has yet to begin.
func (m *Meter) Expect(layer string, size int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.layers[layer] = transfer{m.layers[layer].got, size}
}

// Advance says how many of a layer's bytes have come.
func (m *Meter) Advance(layer string, got, size int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.layers[layer] = transfer{got, size}
	if m.heldBack != nil {
		return
	}
	wait := every - time.Since(m.said)
	if wait <= 0 {
		m.sayStep()
		return
	}
	m.heldBack = time.AfterFunc(wait, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.heldBack != nil {
			m.sayStep()
		}
	})
}

func (m *Meter) sayStep() {
	m.heldBack = nil
	if sum := m.sum(); sum.Size > 0 {
		m.said = time.Now()
		m.Say(fmt.Sprintf(amounts, sum.Got, sum.Size))
	}
}

func (m *Meter) sum() (sum Step) {
	for _, layer := range m.layers {
		sum.Got, sum.Size = sum.Got+float64(layer.got)/1e6, sum.Size+float64(layer.size)/1e6
	}
	return sum
}

// Say gives other news of the pull.
func (m *Meter) Say(news string) { m.note(prefix + m.image + ": " + news) }

// End tells how the pull ended, which takes its bar away.
func (m *Meter) End(err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.heldBack = nil
	if err == nil {
		m.Say(fmt.Sprintf("done, %.1f MB in %.1fs", m.sum().Got, time.Since(m.began).Seconds()))
	} else if len(m.layers) > 0 {
		m.Say("stopped")
	}
}
