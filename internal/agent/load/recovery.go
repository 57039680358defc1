package load

import (
	"context"
	"time"

	"github.com/thesis/thesis/internal/agent/cluster"
	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/workload"
)

// Recovery says what a node owes under require.recovery, as floor.Tracker does.
type Recovery interface {
	Owes(node string) (every, more bool)
}

// hurriedInterval is the interval of a client whose node owes writes. It is shorter than the usual one only
// where that would fit too few into the promised time, since a system may limit its clients' rate.
func (l *Load) hurriedInterval() time.Duration {
	const enough = 32
	return min(l.interval(), l.world.Require.Recovery/enough)
}

// insist writes the keys of a request that was not served, each alone and in turn, until all have been served or
// the node owes no more. Only that tells a shard that is down from an error that falls by chance.
func (l *Load) insist(ctx context.Context, w *worker, unserved workload.Request, recovery Recovery) {
	_, keys := l.kind.Keys(unserved.F, unserved.Key, unserved.Value)
	for ; len(keys) > 0 && cluster.Sleep(ctx, max(l.hurriedInterval(), errorPause)); keys = keys[1:] {
		if owes, _ := recovery.Owes(w.node); !owes {
			return
		}
		if reply := l.perform(ctx, w, l.Write(keys[0]), false); !served(reply) && reply.Error != client.ErrUnsupported {
			keys = append(keys, keys[0])
		}
	}
}
