package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"syscall"
	"time"

	"github.com/thesis/thesis/test/gauge/sample"
)

const beatPort = ":7000"

// exchangeBeats sends numbered, stamped beats to each peer, and logs those that it gets.
func exchangeBeats(name string, peers []string, every time.Duration, stream bool) {
	socket := must(net.ListenPacket("udp4", beatPort))
	go receiveDatagrams(socket)
	go acceptStreams(must(net.Listen("tcp4", beatPort)))
	addresses, streams := map[string]net.Addr{}, map[string]chan []byte{}
	for _, peer := range peers {
		if peer == name {
			continue
		}
		addresses[peer] = must(net.ResolveUDPAddr("udp4", peer+beatPort))
		if stream {
			streams[peer] = make(chan []byte, 1)
			go sendStream(peer, streams[peer])
		}
	}
	for range time.Tick(every) {
		n := rounds.Add(1)
		sample.Log(sample.Sample{What: sample.Beat, N: n})
		beat := fmt.Appendln(nil, name, n, time.Now().UnixNano())
		for peer, address := range addresses {
			_, _ = socket.WriteTo(beat, address)
			select {
			case streams[peer] <- beat:
			default:
			}
		}
	}
}

func logBeat(what string, beat []byte) (peer string) {
	s := sample.Sample{What: what}
	must(fmt.Fscan(bytes.NewReader(beat), &s.Peer, &s.N, &s.Sent))
	sample.Log(s)
	return s.Peer
}

func receiveDatagrams(socket net.PacketConn) {
	beat := make([]byte, 256)
	for {
		if n, _, err := socket.ReadFrom(beat); err == nil {
			logBeat(sample.UDP, beat[:n])
		}
	}
}

func sendStream(peer string, beats <-chan []byte) {
	var conn net.Conn
	padded := make([]byte, sample.StreamBeat)
	for beat := range beats {
		if conn == nil {
			conn, _ = net.Dial("tcp4", peer+beatPort)
		}
		if copy(padded, beat); conn == nil {
			continue
		}
		if _, err := conn.Write(padded); err != nil {
			_ = conn.Close()
			conn = nil
		}
	}
}

func acceptStreams(listener net.Listener) {
	for {
		conn := must(listener.Accept())
		go func() {
			defer conn.Close()
			peer, beat := "", make([]byte, sample.StreamBeat)
			_, err := io.ReadFull(conn, beat)
			for ; err == nil; _, err = io.ReadFull(conn, beat) {
				peer = logBeat(sample.TCP, beat)
			}
			if errors.Is(err, syscall.ECONNRESET) {
				sample.Log(sample.Sample{What: sample.Reset, Peer: peer})
			}
		}()
	}
}
