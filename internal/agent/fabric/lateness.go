package fabric

import (
	"sync/atomic"
	"time"
)

// lateness sums up the delay that the switch adds though no fault asks it to.
type lateness struct{ total, worst, over1ms, over10ms atomic.Int64 }

func (l *lateness) add(late time.Duration) {
	l.total.Add(int64(late))
	for worst := l.worst.Load(); int64(late) > worst && !l.worst.CompareAndSwap(worst, int64(late)); {
		worst = l.worst.Load()
	}
	if late > time.Millisecond {
		l.over1ms.Add(1)
	}
	if late > 10*time.Millisecond {
		l.over10ms.Add(1)
	}
}

// WorstLateness is the most that any frame has been late so far.
func (s *Switch) WorstLateness() time.Duration { return time.Duration(s.lateness.worst.Load()) }
