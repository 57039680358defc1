package clienttest

import (
	"bufio"
	"context"
	"io"
	"net"
	"strings"
	"sync/atomic"

	"github.com/thesis/thesis/internal/client"
)

// LoseReply returns a Dial whose connections break, once a text has been sent, in
// place of reading the reply. It counts how often the text was sent.
func LoseReply(text string, sent *atomic.Int64) func(context.Context, string) (net.Conn, error) {
	return func(ctx context.Context, address string) (net.Conn, error) {
		conn, err := dialLoopback(ctx, address)
		return &lossy{Conn: conn, text: text, sent: sent}, err
	}
}

type lossy struct {
	net.Conn
	text   string
	sent   *atomic.Int64
	broken atomic.Bool
}

func (l *lossy) Write(p []byte) (int, error) {
	if strings.Contains(string(p), l.text) {
		l.sent.Add(1)
		l.broken.Store(true)
	}
	return l.Conn.Write(p)
}

func (l *lossy) Read(p []byte) (int, error) {
	n, err := l.Conn.Read(p)
	if l.broken.Load() {
		return 0, io.ErrUnexpectedEOF
	}
	return n, err
}

// Saying is a node that gives each reply on hearing its line, and hangs up after the one for last.
func Saying(replies map[string]string, last string) client.Endpoint {
	return client.Endpoint{Address: "n1:1", Dial: func(context.Context, string) (net.Conn, error) {
		near, far := net.Pipe()
		go func() {
			defer far.Close()
			for lines := bufio.NewScanner(far); lines.Scan(); {
				if reply, ok := replies[lines.Text()]; ok {
					if _, _ = io.WriteString(far, reply); lines.Text() == last {
						return
					}
				}
			}
		}()
		return near, nil
	}}
}
