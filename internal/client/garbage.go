package client

import (
	"encoding/json"
	"net"
	"strconv"
	"sync/atomic"
)

// watched is a connection that remembers whether it failed. An answer that
// cannot be decoded although it did not is garbage, and no mere error.
type watched struct {
	net.Conn
	failed atomic.Bool
}

func (w *watched) Read(p []byte) (int, error)  { return w.note(w.Conn.Read(p)) }
func (w *watched) Write(p []byte) (int, error) { return w.note(w.Conn.Write(p)) }

func (w *watched) note(n int, err error) (int, error) {
	if err != nil {
		w.failed.Store(true)
	}
	return n, err
}

// garbled is the error for an answer that arrived, and makes no sense.
type garbled string

func (g garbled) Error() string { return "the answer makes no sense: " + string(g) }

// blame returns the error of an exchange, as garbled unless the connection explains it.
func (w *watched) blame(err error) error {
	if err == nil || w.failed.Load() {
		return cause(err)
	}
	return garbled(err.Error())
}

// stored is the value of a text that a system held. All but an integer is
// quoted, so that the workload refuses it and cannot take "null" for no value,
// or "1,2" for two.
func stored(text string) json.RawMessage {
	if _, err := strconv.ParseInt(text, 10, 64); err == nil {
		return json.RawMessage(text)
	}
	quoted, _ := json.Marshal(text)
	return quoted
}

func storedList(texts []string) json.RawMessage {
	values := make([]string, len(texts))
	for i, text := range texts {
		values[i] = string(stored(text))
	}
	return listOf(values...)
}
