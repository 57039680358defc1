package testenv

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Cluster is a Kubernetes cluster of one node that belongs to one test.
type Cluster struct {
	// Kubeconfig has every right.
	Kubeconfig string
	// Enter, put before a command line, runs it in the cluster's network.
	Enter []string
	// Kubectl and Ctr begin the command lines of its administrator.
	Kubectl, Ctr []string
}

// OwnKubernetes starts an empty cluster, and removes it when the test ends.
func OwnKubernetes(t testing.TB) Cluster {
	t.Helper()
	const report = `echo "$KUBECONFIG $CONTAINERD_ADDRESS $THESIS_TEST_KUBERNETES_PID $(command -v kubectl)"; exec cat`
	var complaint bytes.Buffer
	cmd := exec.Command(filepath.Join(Root(), "scripts", "private-kubernetes.sh"), "sh", "-c", report)
	cmd.Stderr = &complaint
	hold, err1 := cmd.StdinPipe()
	out, err2 := cmd.StdoutPipe()
	if err := errors.Join(err1, err2, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	stop := func() { _, _ = hold.Close(), cmd.Wait() }
	var kubeconfig, containerd, pid, kubectl string
	if _, err := fmt.Fscanln(bufio.NewReader(out), &kubeconfig, &containerd, &pid, &kubectl); err != nil {
		stop()
		Need(t, "a Kubernetes cluster of its own", errors.New(strings.TrimSpace(complaint.String())))
	}
	t.Cleanup(stop)
	enter := []string{"nsenter", "--target", pid, "--net"}
	return Cluster{
		Kubeconfig: kubeconfig, Enter: enter,
		Kubectl: append(enter[:len(enter):len(enter)], kubectl, "--kubeconfig", kubeconfig, "--cache-dir", filepath.Join(filepath.Dir(kubeconfig), "cache")),
		Ctr:     []string{"ctr", "--address", containerd, "--namespace", "k8s.io"},
	}
}
