package wire

import (
	"io"
	"sync"
	"time"
)

const (
	// flushEvery bounds how long a record or a log waits in the queue while the runner keeps up.
	flushEvery = 20 * time.Millisecond
	chunkSize  = 1 << 16
)

// queue holds the stream until the runner takes it. Only its own goroutine waits for the runner.
type queue struct {
	out io.Writer

	mu     sync.Mutex
	chunks [][]byte
	size   int
	// timer is set while a flush is due, and sent while one is under way: it is closed at its end.
	timer *time.Timer
	sent  chan struct{}
	// offered is when the chunk that is being written was offered to the runner.
	offered time.Time
	err     error
}

// add keeps a copy of the parts.
func (q *queue) add(parts ...[]byte) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, part := range parts {
		for q.size += len(part); len(part) > 0; {
			if n := len(q.chunks); n == 0 || len(q.chunks[n-1]) == chunkSize {
				q.chunks = append(q.chunks, make([]byte, 0, chunkSize))
			}
			last := &q.chunks[len(q.chunks)-1]
			n := min(len(part), chunkSize-len(*last))
			*last, part = append(*last, part[:n]...), part[n:]
		}
	}
	if len(q.chunks) > 1 {
		q.start()
	} else if q.timer == nil {
		q.timer = time.AfterFunc(flushEvery, func() { q.flush() })
	}
}

// backlog returns how many bytes are queued, and for how long the runner has taken none.
func (q *queue) backlog() (size int, untaken time.Duration) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.sent != nil {
		untaken = time.Since(q.offered)
	}
	return q.size, untaken
}

// flush begins to send all that is queued. The channel is closed when that is done.
func (q *queue) flush() <-chan struct{} {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.timer != nil {
		q.timer.Stop()
		q.timer = nil
	}
	q.start()
	return q.sent
}

// wait sends all that is queued, and returns the first error in sending.
func (q *queue) wait() error {
	<-q.flush()
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.err
}

func (q *queue) start() {
	if q.sent == nil {
		q.sent, q.offered = make(chan struct{}), time.Now()
		go q.send()
	}
}

// send writes nothing after an error, so that what was sent has no gap.
func (q *queue) send() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.chunks) > 0 {
		chunk, err := q.chunks[0], q.err
		q.chunks[0], q.chunks, q.offered = nil, q.chunks[1:], time.Now()
		q.mu.Unlock()
		if err == nil {
			_, err = q.out.Write(chunk)
		}
		q.mu.Lock()
		q.size, q.err = q.size-len(chunk), err
	}
	close(q.sent)
	q.sent = nil
}
