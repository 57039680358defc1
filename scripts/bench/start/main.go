// Command start times `THESIS version` and an EMPTY program, in turns.
package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"slices"
	"time"
)

const rounds = 301

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: start THESIS EMPTY")
	}
	var thesis, empty []time.Duration
	for range rounds {
		thesis, empty = append(thesis, timed(os.Args[1], "version")), append(empty, timed(os.Args[2]))
	}
	ours, least := median(thesis), median(empty)
	fmt.Printf("thesis version %.1f ms, an empty Go program %.2f ms, medians of %d: %.1f times (aim: at most 20)\n", ours, least, rounds, ours/least)
}

func timed(program string, args ...string) time.Duration {
	began := time.Now()
	if err := exec.Command(program, args...).Run(); err != nil {
		log.Fatalf("%s: %v", program, err)
	}
	return time.Since(began)
}

// median is in milliseconds.
func median(times []time.Duration) float64 {
	slices.Sort(times)
	return times[len(times)/2].Seconds() * 1000
}
