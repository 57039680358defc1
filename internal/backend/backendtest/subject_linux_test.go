package backendtest

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// subjectVariable makes the test binary act as the program of a service.
const subjectVariable = "THESIS_TEST_SUBJECT"

// burst is more than a pipe holds.
const burst = 1 << 20

// hogLimit is the memory that the hog is allowed. It takes a bounded amount more, lest a missing limit harm the host.
const hogLimit = 128 << 20

const storageSize = 32 << 20

// sharedKey names a segment of shared memory.
const sharedKey = 7

// subject does what its arguments say and prints the outcome, or exits 1.
func subject(args []string) {
	outcome, err := act(args[0], args[1:])
	if err != nil {
		fmt.Fprint(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Print(outcome)
}

func act(verb string, args []string) (any, error) {
	switch verb {
	case "serve":
		return "terminated", serve()
	case "family":
		child := exec.Command(os.Args[0], args...)
		child.Stdout, child.SysProcAttr = os.Stdout, &syscall.SysProcAttr{Setsid: true}
		return "", child.Run()
	case "leave":
		child := exec.Command(os.Args[0], args...)
		child.Stdout, child.Stderr, child.SysProcAttr = os.Stdout, os.Stderr, &syscall.SysProcAttr{Setsid: true}
		if err := child.Start(); err != nil {
			return nil, err
		}
		return child.Process.Pid, nil
	case "signal":
		pid, _ := strconv.Atoi(args[0])
		sig, _ := strconv.Atoi(args[1])
		return "", syscall.Kill(pid, syscall.Signal(sig))
	case "share":
		_, err := unix.SysvShmGet(sharedKey, 1, unix.IPC_CREAT|unix.IPC_EXCL|0o600)
		return "", err
	case "mark":
		_ = os.WriteFile(args[0], []byte(strconv.Itoa(os.Getpid())), 0o666)
		time.Sleep(time.Hour)
	case "exit":
		status, _ := strconv.Atoi(args[0])
		_, _ = os.Stdout.Write(bytes.Repeat([]byte{0xff}, burst))
		_, _ = os.Stderr.WriteString("!")
		os.Exit(status)
	case "read":
		text, err := os.ReadFile(args[0])
		return string(text), err
	case "write":
		return "", os.WriteFile(args[0], []byte(args[1]), 0o666)
	case "rename":
		return "", os.Rename(args[0], args[1])
	case "who":
		host, _ := os.Hostname()
		dir, err := os.Getwd()
		return fmt.Sprint(os.Getuid(), os.Getgid(), " ", host, " ", dir, " ", os.Getenv("GREETING")), err
	case "limit":
		var limit syscall.Rlimit
		err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit)
		return limit.Max, err
	case "call":
		conn, err := net.Dial("tcp", args[0]+":80")
		if err != nil {
			return nil, err
		}
		reply, err := io.ReadAll(conn)
		return string(reply), err
	case "hog":
		held := bytes.Repeat([]byte{1}, 3*hogLimit)
		return nil, fmt.Errorf("no limit kept it from %d bytes", len(held))
	case "size":
		var fs syscall.Statfs_t
		err := syscall.Statfs(args[0], &fs)
		return int64(fs.Blocks) * fs.Bsize, err
	case "fill":
		return "", os.WriteFile(args[0], make([]byte, storageSize+1), 0o666)
	case "hang":
		_ = os.WriteFile(args[0], []byte("hanging"), 0o666)
		time.Sleep(time.Hour)
	}
	return nil, fmt.Errorf("no verb %q", verb)
}

// serve tells each caller its host name, on a privileged port, until SIGTERM.
// At SIGUSR1 it exits with a status that looks like that of a signal.
func serve() error {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGUSR1)
	listener, err := net.Listen("tcp4", ":80")
	if err != nil {
		return err
	}
	host, _ := os.Hostname()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_, _ = io.WriteString(conn, host)
			_ = conn.Close()
		}
	}()
	fmt.Println("serving")
	if <-signals == syscall.SIGUSR1 {
		os.Exit(128 + int(syscall.SIGKILL))
	}
	return nil
}
