package cli

import (
	"encoding/json"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/test/harness"
)

func TestAKubernetesRunIsCheckedAndPrintedWithNoCluster(t *testing.T) {
	t.Parallel()
	p := harness.Fixture(t)
	p = p.With("KUBECONFIG="+p.Path("absent"), "KV_BUG=stale-lease")
	on := []string{"run", "--on", "kubernetes", "--image", "image", "--shards", "4"}
	for _, wrong := range [][]string{
		{"--on", "mars"}, {"--image", ""}, {"--shards", "0"}, {"--backend", "docker"},
		{"--seed", "1", "--shard", "0/4"}, {"--pod-spec", "absent"},
	} {
		p.Thesis(5, slices.Concat(on, wrong, []string{"--dry-run"})...)
	}
	require.Contains(t, p.Thesis(5, "run", "--shards", "4").Err.String(), "--shards needs --on")
	require.Contains(t, p.Thesis(5, on...).Err.String(), "no context is chosen")
	p.Write("pod.yaml", "containers: [{env: [{name: GOMAXPROCS, value: '2'}, {name: KV_BUG, value: early-ack}]}]\n")
	require.Contains(t, p.Thesis(5, append(on, "--dry-run", "--pod-spec", "pod.yaml")...).Err.String(), "sets KV_BUG")

	// The image may be the only place that has the system's programs.
	require.NoError(t, os.Remove(p.Path("bin/kv")))
	manifest := p.Thesis(0, append(on, "--dry-run", "--namespace", "nightly")...).Out.String()
	for _, want := range []string{"completionMode: Indexed", "completions: 4", "namespace: nightly"} {
		require.Contains(t, manifest, want)
	}
	var plan struct{ Command, Variables []string }
	args := append(on, "--dry-run", "--json", "--seed", "7", "--worlds", "9", "--fault", "proc.kill(n1)@1s..2s",
		"--fault", "net.loss(n2, rate=5%)@1s..2s")
	require.NoError(t, json.Unmarshal([]byte(p.Thesis(0, args...).Out.String()), &plan))
	require.Equal(t, []string{"run", "--seed=7", "--backend=embedded", "--fault=proc.kill(n1)@1s..2s",
		"--fault=net.loss(n2, rate=5%)@1s..2s", "--worlds=9"}, plan.Command)
	require.Equal(t, []string{"KV_BUG"}, plan.Variables)
	require.NoDirExists(t, p.Path(".prothesis/runs"))
	p.Edit("thesis.yaml", "worlds: 3", "worlds: 1")
	p.Thesis(4, on...)
}
