#!/bin/bash
# Runs a command beside a one-node Kubernetes cluster of its own, then removes the
# cluster and all that it stored. The cluster has its own network, mounts,
# processes and cgroups, so the host's links, firewall and sysctls are left alone.
# It may use half of the host's memory, and evicts pods before it gets there.
# Needs root, and what scripts/install-tools.sh installs.
#
#   scripts/private-kubernetes.sh kubectl get nodes
#
# The command runs in the cluster's network, which has no route out; pods reach
# what it serves at the node's address, 10.250.0.1. It gets KUBECONFIG, with every
# right; CONTAINERD_ADDRESS and CONTAINERD_NAMESPACE, for `ctr images import FILE`;
# and THESIS_TEST_KUBERNETES_PID, whose end is the cluster's.
set -euo pipefail
# shellcheck source=scripts/private.sh
. "$(dirname "$0")/private.sh"

# The node's address exists only inside the cluster's network.
address=10.250.0.1

# kubeconfig TOKEN prints a kubeconfig for the user with that token.
kubeconfig() {
	cat <<YAML
apiVersion: v1
kind: Config
current-context: private
clusters: [{name: private, cluster: {server: "https://127.0.0.1:6443", certificate-authority: $dir/server.crt}}]
users: [{name: admin, user: {token: "$1"}}]
contexts: [{name: private, context: {cluster: private, user: admin, namespace: default}}]
YAML
}

# pause_image writes the image that holds a pod's namespaces: this host's sleep, as there is no registry.
pause_image() {
	local sleep
	sleep=$(type -P sleep)
	mkdir "$dir/pause"
	{ echo "$sleep" && ldd "$sleep" | grep -o '/[^ ]*'; } | cut -c2- | tar -C / -chf "$dir/pause/layer.tar" -T -
	cat >"$dir/pause/config.json" <<JSON
{"os": "linux", "architecture": "$(dpkg --print-architecture)", "config": {"Entrypoint": ["$sleep", "infinity"]},
 "rootfs": {"type": "layers", "diff_ids": ["sha256:$(sha256sum <"$dir/pause/layer.tar" | cut -c-64)"]}}
JSON
	echo '[{"Config": "config.json", "RepoTags": ["localhost/pause:1"], "Layers": ["layer.tar"]}]' >"$dir/pause/manifest.json"
	tar -C "$dir/pause" -cf "$dir/pause.tar" layer.tar config.json manifest.json
}

configure() {
	local token
	token=$(openssl rand -hex 16)
	echo "$token,admin,admin,system:masters" >"$dir/tokens.csv"
	openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=private \
		-addext "subjectAltName=IP:127.0.0.1,IP:$address" -keyout "$dir/server.key" -out "$dir/server.crt" 2>/dev/null
	kubeconfig "$token" >"$dir/kubeconfig"
	pause_image
	mkdir "$dir/cni"
	cat >"$dir/cni/pods.conflist" <<JSON
{"cniVersion": "0.4.0", "name": "pods", "plugins": [{"type": "ptp",
 "ipam": {"type": "host-local", "subnet": "10.251.0.0/16", "routes": [{"dst": "$address/32"}]}}]}
JSON
	cat >"$dir/containerd.toml" <<TOML
version = 2
root = "$dir/containerd"
grpc.address = "$dir/containerd.sock"
[plugins."io.containerd.internal.v1.opt"]
path = "$dir/opt"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/pause:1"
restrict_oom_score_adj = true
disable_apparmor = true
cni = {bin_dir = "/usr/lib/cni", conf_dir = "$dir/cni"}
TOML
	cat >"$dir/kubelet.yaml" <<YAML
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix://$dir/containerd.sock
volumePluginDir: $dir/plugins
cgroupDriver: cgroupfs
failSwapOn: false
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
makeIPTablesUtilChains: false
resolvConf: ""
# The kubelet takes the host's memory for its own, and counts only the cluster's use of it.
evictionHard: {memory.available: 60%}
imageGCHighThresholdPercent: 100
YAML
}

# isolate is the first act inside the new namespaces.
isolate() {
	local at setting
	for at in /var/lib /var/log; do mount -t tmpfs tmpfs "$at"; done
	# The kubelet would set these for the whole machine, unless they read as it wants.
	for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
		kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
		echo "${setting#*=}" >"/run/${setting//\//.}"
		mount --bind "/run/${setting//\//.}" "/proc/sys/${setting%=*}"
	done
	ip link add node type veth
	ip address add "$address/32" dev node
	ip link set node up
}

# serve runs the cluster until one of its programs ends.
serve() {
	start() { { "$@" >"$dir/logs/$1" 2>&1 || true; kill $$; } & }
	await() { until "$@" >/dev/null 2>&1; do sleep 0.3; done; }
	local client=(--kubeconfig "$dir/kubeconfig" --leader-elect=false --secure-port 0)
	start etcd --data-dir /run/etcd
	start containerd --config "$dir/containerd.toml"
	start kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address "$address" \
		--tls-cert-file "$dir/server.crt" --tls-private-key-file "$dir/server.key" \
		--service-account-key-file "$dir/server.key" --service-account-signing-key-file "$dir/server.key" \
		--service-account-issuer private --service-cluster-ip-range 10.252.0.0/24 --allow-privileged \
		--token-auth-file "$dir/tokens.csv" --authorization-mode RBAC --kubelet-preferred-address-types InternalIP
	await ctr images import "$dir/pause.tar"
	await api /readyz
	start kube-controller-manager "${client[@]}" --controllers job,ttl-after-finished,garbagecollector,podgc,serviceaccount,namespace,nodelifecycle
	start kube-scheduler "${client[@]}"
	start kubelet --config "$dir/kubelet.yaml" --kubeconfig "$dir/kubeconfig" --root-dir "$dir/kubelet" \
		--hostname-override node --node-ip "$address"
	await ready
	touch "$dir/ready"
	wait
}

# shellcheck disable=SC2317 # await calls it.
api() {
	curl -fsS --max-time 10 --noproxy '*' --cacert "$dir/server.crt" -H @<(echo "Authorization: Bearer $(cut -d, -f1 "$dir/tokens.csv")") "https://127.0.0.1:6443$1"
}

# shellcheck disable=SC2317 # await calls it.
ready() {
	api /api/v1/namespaces/default/serviceaccounts/default &&
		api /api/v1/nodes/node | jq -e '.spec.taints == null and any(.status.conditions[]; .type == "Ready" and .status == "True")'
}

# The script runs itself again inside the namespaces.
if [ -n "${THESIS_KUBERNETES_INSIDE:-}" ]; then
	dir=$1
	[ "$PPID" = 1 ] || fail "this stage runs only inside the cluster's namespaces"
	isolate
	serve
	exit
fi

[ $# -gt 0 ] || fail "usage: $0 COMMAND [ARGUMENT]..."
PATH=$PATH:${XDG_CACHE_HOME:-$HOME/.cache}/thesis-kubernetes/bin
prepare kubernetes kubectl kube-apiserver kube-controller-manager kube-scheduler kubelet etcd containerd ctr runc \
	/usr/lib/cni/ptp nsenter jq openssl
cgroups_limit "$(host_memory 50)" 4096
configure
export KUBECONFIG=$dir/kubeconfig CONTAINERD_ADDRESS=$dir/containerd.sock CONTAINERD_NAMESPACE=k8s.io
unset HTTP_PROXY HTTPS_PROXY http_proxy https_proxy

is_ready() { [ -e "$dir/ready" ]; }
start_daemons 300 is_ready env THESIS_KUBERNETES_INSIDE=yes "$0" "$dir"

export THESIS_TEST_KUBERNETES_PID=$init
run_beside nsenter --target "$init" --net "$@"
