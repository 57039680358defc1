package load

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/thesis/thesis/internal/workload/uniqueids"
)

func TestNoProbeTakesAnIDAfterAFault(t *testing.T) {
	for _, serving := range [][]string{{"n1", "n2", "n3"}, {"n1", "n3"}} {
		synctest.Test(t, func(t *testing.T) {
			l, s := scriptedLoad(t, nil, value("1"))
			l.Generator = uniqueids.Type.New(l.world.Workload, nil)
			time.AfterFunc(time.Millisecond, func() {
				for _, node := range serving {
					l.writes.begin(node, nil)(value("1"))
				}
			})
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			if unserved := l.AwaitServing(ctx); len(serving) == 3 {
				assert.Nil(t, unserved)
			} else {
				assert.Equal(t, []string{"n2"}, unserved.Nodes)
			}
			assert.Empty(t, s.sent)
		})
	}
}
