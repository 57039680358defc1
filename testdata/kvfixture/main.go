// Command kv is one node of a small replicated key-value store. It is
// linearizable unless KV_BUG plants one of the mistakes listed in bugs.go.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

func main() {
	log.SetFlags(log.Ltime | log.Lmicroseconds)
	if err := run(); err != nil {
		log.Printf("stopping: %v", err)
		os.Exit(1)
	}
}

func run() error {
	self := flag.String("self", "", "this node's `host:port`, as it stands in -peers")
	peers := flag.String("peers", "", "every node's `host:port`, comma-separated, in the same order on all nodes")
	listen := flag.String("listen", ":8080", "`address` for HTTP (TCP) and Raft (UDP)")
	dir := flag.String("data", "/data", "`folder` of the log")
	flag.Parse()

	planted, err := parseBug(os.Getenv("KV_BUG"))
	if err != nil {
		return err
	}
	members := strings.Split(*peers, ",")
	id := uint64(slices.Index(members, *self) + 1)
	if *self == "" || id == 0 {
		return fmt.Errorf("-self %q is not among -peers %q", *self, *peers)
	}

	// Three nodes share a small host with their clients. Two threads keep
	// HTTP answering while the Raft loop waits for the disk.
	runtime.GOMAXPROCS(2)
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()

	disk, saved, err := openLog(*dir, planted)
	if err != nil {
		return err
	}
	link, err := newTransport(*listen, members)
	if err != nil {
		return err
	}
	n, err := newNode(id, disk, saved, link, planted)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", *listen)
	if err != nil {
		return err
	}
	server := &http.Server{Handler: newAPI(n), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute}
	log.Printf("%s starts in term %d with %d entries", *self, saved.hard.GetTerm(), len(saved.entries))

	// All that was acknowledged is on disk, so the process may end at any
	// moment and waits for none of these.
	failed := make(chan error, 3)
	go link.resolve()
	go func() { failed <- link.receive(n.inbox) }()
	go func() { failed <- n.run() }()
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		return nil
	}
}
