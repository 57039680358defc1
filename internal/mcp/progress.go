package mcp

import (
	"context"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// heartbeat is the longest silence, for clients that give up on a quiet call.
const heartbeat = 5 * time.Second

// progress tells a client that asked for it how a call is going. A client that
// is slow to listen misses lines, and holds up no run.
type progress struct {
	news chan string
	stop func()
}

func startProgress(ctx context.Context, req *sdk.CallToolRequest) *progress {
	token := req.Params.GetProgressToken()
	if token == nil {
		return &progress{stop: func() {}}
	}
	p := &progress{news: make(chan string, 256)}
	var sender sync.WaitGroup
	sender.Go(func() {
		message := "running"
		for n := 1.0; ; n++ {
			select {
			case line, open := <-p.news:
				if message = line; !open {
					return
				}
			case <-time.After(heartbeat):
			}
			if ctx.Err() == nil {
				// If the client is gone, the call is cancelled in any case.
				_ = req.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{
					ProgressToken: token, Progress: n, Message: message,
				})
			}
		}
	})
	p.stop = func() {
		close(p.news)
		sender.Wait()
	}
	return p
}

func (p *progress) tell(line string) {
	select {
	case p.news <- line:
	default:
	}
}
