// Steps stands in for the shell scripts of a Compose project, since its image has no shell.
package main

import (
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const membersFile = "/meeting/members"

func main() {
	step := map[string]func([]string) error{"prepare": prepare, "node": node, "form": form}[os.Args[1]]
	if err := step(os.Args[2:]); err != nil {
		log.Fatal(err)
	}
}

// prepare empties the folder of each node, and leaves a mark that the node demands.
func prepare(args []string) (err error) {
	for _, name := range []string{"n1", "n2", "n3"} {
		dir := filepath.Join(args[0], name)
		err = errors.Join(err, os.MkdirAll(dir, 0o755))
		old, _ := filepath.Glob(dir + "/*")
		for _, file := range old {
			err = errors.Join(err, os.RemoveAll(file))
		}
		err = errors.Join(err, os.WriteFile(dir+"/prepared", nil, 0o644))
	}
	return err
}

// node waits on its port to be made a member, and then becomes kv, logging only to a file.
func node(args []string) error {
	if _, err := os.Stat("/data/prepared"); err != nil {
		return err
	}
	if token, _ := os.ReadFile("/run/secrets/token"); string(token) != "sesame" {
		return errors.New("the secret is wrong")
	}
	waiting, err := net.Listen("tcp4", ":8080")
	if err != nil {
		return err
	}
	var members []byte
	for ; len(members) == 0; time.Sleep(10 * time.Millisecond) {
		members, _ = os.ReadFile(membersFile)
	}
	out, err := os.OpenFile("/data/kv.log", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	fmt.Fprintln(out, os.Getenv("FIRST_WORDS"))
	if err := errors.Join(waiting.Close(), syscall.Dup3(int(out.Fd()), 1, 0), syscall.Dup3(int(out.Fd()), 2, 0)); err != nil {
		return err
	}
	return syscall.Exec("./bin/kv", []string{"kv", "-self", args[0], "-peers", string(members)}, nil)
}

// form makes a cluster of the members, once it can reach them all.
func form(members []string) error {
	for _, member := range members {
		conn, err := net.DialTimeout("tcp4", member, time.Second)
		if err != nil {
			return err
		}
		_ = conn.Close()
	}
	if err := os.WriteFile(membersFile+".new", []byte(strings.Join(members, ",")), 0o644); err != nil {
		return err
	}
	return os.Rename(membersFile+".new", membersFile)
}
