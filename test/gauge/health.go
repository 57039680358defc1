package main

import (
	"log"
	"net/http"
	"sync/atomic"
	"time"
)

// rounds counts the beats sent and the inspections of the machine.
var rounds atomic.Int64

// serveHealth answers after several more rounds. A world awaits health before
// its load and after its last heal, so both stretches hold readings on any host.
func serveHealth(http.ResponseWriter, *http.Request) {
	for enough := rounds.Load() + 6; rounds.Load() < enough; {
		time.Sleep(5 * time.Millisecond)
	}
}

// checkHealth exits with an error unless the gauge beside it is measuring.
func checkHealth() {
	answer, err := http.Get("http://127.0.0.1" + clientPort + "/health")
	if err != nil {
		log.Fatal(err)
	}
	_ = answer.Body.Close()
}
