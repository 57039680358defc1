package main

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync"
	"time"

	"github.com/thesis/thesis/test/gauge/sample"
)

const clientPort = ":8080"

// serveRegisters gives the world's clients something to do: registers in
// memory, or a way to those of another gauge.
func serveRegisters(store string) {
	mux, role := http.NewServeMux(), "leader"
	if store == "" {
		mux.Handle("/kv/{key}", &registers{values: map[string]int64{}})
	} else {
		role = "follower"
		proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: store + clientPort})
		proxy.ErrorLog = log.New(io.Discard, "", 0)
		mux.Handle("/kv/", proxy)
	}
	mux.HandleFunc("/role", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, role) })
	mux.HandleFunc("/health", serveHealth)
	log.Fatal((&http.Server{Addr: clientPort, Handler: mux, ReadHeaderTimeout: time.Minute}).ListenAndServe())
}

type registers struct {
	mu     sync.Mutex
	values map[string]int64
}

func (rs *registers) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var written int64
	if _, err := fmt.Fscan(r.Body, &written); r.Method == http.MethodPut && err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	rs.mu.Lock()
	defer rs.mu.Unlock()
	switch value, set := rs.values[r.PathValue("key")]; {
	case r.Method == http.MethodPut:
		rs.values[r.PathValue("key")] = written
		from, _, _ := net.SplitHostPort(r.RemoteAddr)
		sample.Log(sample.Sample{What: sample.Written, N: written, Peer: from})
	case set:
		fmt.Fprint(w, value)
	default:
		http.NotFound(w, r)
	}
}
