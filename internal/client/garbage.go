package client

import (
	"encoding/json"
	"errors"
	"net"
	"strconv"
	"strings"
	"sync/atomic"
)

// Watched is a connection that remembers whether it failed. An answer that
// cannot be decoded although it did not is garbage, and no mere error.
type Watched struct {
	net.Conn
	failed atomic.Bool
}

func (w *Watched) Read(p []byte) (int, error)  { return w.note(w.Conn.Read(p)) }
func (w *Watched) Write(p []byte) (int, error) { return w.note(w.Conn.Write(p)) }

func (w *Watched) note(n int, err error) (int, error) {
	if err != nil {
		w.failed.Store(true)
	}
	return n, err
}

// Garbled is the error for an answer that arrived, and makes no sense.
type Garbled string

func (g Garbled) Error() string { return "the answer makes no sense: " + string(g) }

// Blame returns the error of an exchange, as Garbled unless the connection explains it.
func (w *Watched) Blame(err error) error {
	if err == nil || w.failed.Load() {
		return Cause(err)
	}
	return Garbled(err.Error())
}

// Cause drops the addresses from a network error, so that like errors read alike.
func Cause(err error) error {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Err
	}
	return err
}

// Stored is the value of a text that a system held. All but an integer is
// quoted, so that the workload refuses it and cannot take "null" for no value,
// or "1,2" for two.
func Stored(text string) json.RawMessage {
	if _, err := strconv.ParseInt(text, 10, 64); err == nil {
		return json.RawMessage(text)
	}
	quoted, _ := json.Marshal(text)
	return quoted
}

// StoredList is Stored for a list of texts.
func StoredList(texts []string) json.RawMessage {
	values := make([]string, len(texts))
	for i, text := range texts {
		values[i] = string(Stored(text))
	}
	return json.RawMessage("[" + strings.Join(values, ",") + "]")
}
