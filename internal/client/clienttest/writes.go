package clienttest

import (
	"encoding/json"

	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/internal/workload/bank"
	"github.com/thesis/thesis/internal/workload/counter"
	"github.com/thesis/thesis/internal/workload/lock"
	"github.com/thesis/thesis/internal/workload/log"
	"github.com/thesis/thesis/internal/workload/queue"
	"github.com/thesis/thesis/internal/workload/uniqueids"
)

// Writes are requests that each change something, if a healthy system takes them in this order.
var Writes = []workload.Request{
	bank.Open.On("", json.RawMessage("[5,5]")),
	bank.Transfer.On("", json.RawMessage(`{"from":0,"to":1,"amount":1}`)),
	counter.Add.On("wc", json.RawMessage("1")),
	{Operation: lock.Acquire, Key: "wl", Owner: "me"},
	{Operation: lock.Release, Key: "wl", Owner: "me"},
	log.Send.On("wg", json.RawMessage("1")),
	queue.Enqueue.On("wq", json.RawMessage("1")),
	queue.Dequeue.On("wq", nil),
	uniqueids.Generate.On("", nil),
}
