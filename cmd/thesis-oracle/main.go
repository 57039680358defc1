// Command thesis-oracle holds the built-in oracles. It reads one request on stdin
// and writes one finding on stdout.
package main

import (
	"fmt"
	"os"

	"github.com/thesis/thesis/internal/oracle/builtin"
	"github.com/thesis/thesis/pkg/oracle"
)

// banner is one literal, because the lock finds it in the binary's bytes.
const banner = "thesis-oracle version 0.1.0\n"

func main() {
	var err error
	switch args := os.Args[1:]; {
	case len(args) == 0:
		err = oracle.Serve(os.Stdin, os.Stdout, builtin.Judge)
	case len(args) == 1 && args[0] == "--version":
		_, err = os.Stdout.WriteString(banner)
	default:
		err = fmt.Errorf("unknown argument %q: give a request on stdin, or use thesis check", args[0])
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "thesis-oracle:", err)
		os.Exit(2)
	}
}
