package testenv

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"
)

// Cluster is a Kubernetes cluster of one node that belongs to one test.
type Cluster struct {
	// Kubeconfig has every right.
	Kubeconfig string
	// Init is pid 1 of its namespaces.
	Init int
	// Enter, put before a command line, runs it in the cluster's network.
	Enter []string
	// Kubectl and Ctr begin the command lines of its administrator.
	Kubectl, Ctr []string
}

// OwnKubernetes starts an empty cluster, and removes it when the test ends.
func OwnKubernetes(t testing.TB) Cluster {
	t.Helper()
	NeedTier(t, Release)
	const report = `$KUBECONFIG $THESIS_TEST_KUBERNETES_PID $CONTAINERD_ADDRESS $(command -v kubectl)`
	var c Cluster
	var containerd, kubectl string
	Need(t, "a Kubernetes cluster of its own",
		hold(t, "private-kubernetes.sh", report, &c.Kubeconfig, &c.Init, &containerd, &kubectl))
	c.Enter = []string{"nsenter", "--target", fmt.Sprint(c.Init), "--net"}
	cache := filepath.Join(filepath.Dir(c.Kubeconfig), "cache")
	c.Kubectl = append(slices.Clone(c.Enter), kubectl, "--kubeconfig", c.Kubeconfig, "--cache-dir", cache)
	c.Ctr = []string{"ctr", "--address", containerd, "--namespace", "k8s.io"}
	return c
}
