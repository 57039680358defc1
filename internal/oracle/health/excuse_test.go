package health_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/oracle/health"
	"github.com/thesis/thesis/pkg/oracle"
)

func TestOnlyAnExcusedPanicIsPassedOver(t *testing.T) {
	const log, at, after = "ready\npanic: write wal: input/output error\nready\n", 6, 43
	begin := func(service string, offset int64) oracle.Event {
		return oracle.Event{Type: oracle.EventExcuse, Service: service, LogOffset: offset}
	}
	end := func(offset int64) oracle.Event {
		return oracle.Event{Type: oracle.EventExcuseEnd, Service: "n1", LogOffset: offset}
	}
	for name, c := range map[string]struct {
		events []oracle.Event
		want   oracle.Status
	}{
		"inside":            {[]oracle.Event{begin("n1", at), end(after)}, oracle.OK},
		"never ended":       {[]oracle.Event{begin("n1", 0)}, oracle.OK},
		"one of two ended":  {[]oracle.Event{begin("n1", 0), begin("n1", 0), end(at)}, oracle.OK},
		"before":            {[]oracle.Event{begin("n1", after)}, oracle.Violation},
		"after":             {[]oracle.Event{begin("n1", 0), end(at)}, oracle.Violation},
		"another service's": {[]oracle.Event{begin("n2", 0)}, oracle.Violation},
	} {
		request := oracle.Request{Events: events(t, c.events...), Logs: []oracle.Log{{Service: "n1", Path: file(t, log)}}}
		f, err := health.NoPanicLog(request, health.PanicOptions{})
		require.NoError(t, err)
		require.Equal(t, c.want, f.Status, name)
	}
}
