package cache

import (
	"context"
	"io"
)

const (
	chunkSize   = 128 << 10
	chunksAhead = 16
)

// aheadReader reads from another reader in a goroutine of its own, a little ahead of its user.
type aheadReader struct {
	ctx          context.Context
	stop         context.CancelFunc
	filled, free chan []byte
	// err is set before filled is closed.
	err           error
	chunk, unread []byte
}

func readAhead(ctx context.Context, from io.Reader) *aheadReader {
	r := &aheadReader{filled: make(chan []byte, chunksAhead), free: make(chan []byte, chunksAhead+2)}
	r.ctx, r.stop = context.WithCancel(ctx)
	go func() {
		defer close(r.filled)
		for r.err == nil {
			var chunk []byte
			select {
			case chunk = <-r.free:
			default:
				chunk = make([]byte, chunkSize)
			}
			n := 0
			for n < chunkSize && r.err == nil {
				var more int
				more, r.err = from.Read(chunk[n:chunkSize])
				n += more
			}
			r.filled <- chunk[:n]
			if r.ctx.Err() != nil {
				r.err = sourceError{context.Cause(r.ctx)}
			}
		}
	}()
	return r
}

func (r *aheadReader) Read(p []byte) (int, error) {
	for len(r.unread) == 0 {
		if r.chunk != nil {
			r.free <- r.chunk
			r.chunk = nil
		}
		select {
		case <-r.ctx.Done():
			return 0, sourceError{context.Cause(r.ctx)}
		case chunk, more := <-r.filled:
			if !more {
				return 0, r.err
			}
			r.chunk, r.unread = chunk, chunk
		}
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

// Close waits for the goroutine, and so for its current read.
func (r *aheadReader) Close() {
	r.stop()
	for range r.filled { //nolint:revive // Draining lets the goroutine end.
	}
}
