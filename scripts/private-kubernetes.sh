#!/bin/bash
# Runs a command beside a one-node Kubernetes cluster of its own, then removes the
# cluster and all that it stored. The cluster has its own network, mounts,
# processes and cgroups, so the host's links, firewall and sysctls are left alone.
# Needs root, and what scripts/install-tools.sh installs.
#
#   scripts/private-kubernetes.sh kubectl get nodes
#
# The command runs in the cluster's network, which has no route out. It gets
# KUBECONFIG, with every right; CONTAINERD_ADDRESS and CONTAINERD_NAMESPACE, for
# `ctr images import FILE`; and THESIS_TEST_KUBERNETES_PID, whose end is the cluster's.
set -euo pipefail

fail() {
	echo "private-kubernetes: $*" >&2
	exit 2
}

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
	mkdir "$dir/cni" "$dir/logs"
	cat >"$dir/cni/pods.conflist" <<JSON
{"cniVersion": "0.4.0", "name": "pods", "plugins": [{"type": "ptp", "ipam": {"type": "host-local", "subnet": "10.251.0.0/16"}}]}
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
evictionHard: {memory.available: 0%}
imageGCHighThresholdPercent: 100
YAML
}

# isolate is the first act inside the new namespaces.
isolate() {
	local at type options setting
	for at in /run /var/lib /var/log; do mount -t tmpfs tmpfs "$at"; done
	# Mounted anew, these begin at the cluster's own cgroup.
	while read -r _ at type options _; do
		umount -l "$at" && mount -t "$type" -o "$options" "$type" "$at"
	done <"$dir/cgroups"
	if [ -e /sys/fs/cgroup/cgroup.controllers ]; then
		# On cgroup v2, only a cgroup with no processes can share out its controllers.
		mkdir /sys/fs/cgroup/daemons
		echo 1 >/sys/fs/cgroup/daemons/cgroup.procs
	fi
	# The kubelet would set these for the whole machine, unless they read as it wants.
	for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
		kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
		echo "${setting#*=}" >"/run/${setting//\//.}"
		mount --bind "/run/${setting//\//.}" "/proc/sys/${setting%=*}"
	done
	mount --make-rshared /
	ip link set lo up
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

# own_cgroups lists a new cgroup under this process's own, in each hierarchy.
own_cgroups() {
	local at type options controllers path
	while read -r _ at type options _; do
		while IFS=: read -r _ controllers path; do
			if [[ $type = cgroup2 && -z $controllers || $type = cgroup && -n $controllers && ,$options, = *,$controllers,* ]]; then
				echo "$at${path%/}/${dir##*/}"
			fi
		done </proc/self/cgroup
	done <"$dir/cgroups"
}

# The script runs itself again to enter the cgroups, and then inside the namespaces.
case ${THESIS_KUBERNETES_STAGE:-} in
cgroups)
	dir=$1
	while read -r group; do
		mkdir "$group"
		for setting in cpuset.cpus cpuset.mems; do
			[ ! -e "$group/cgroup.clone_children" ] || [ ! -e "$group/$setting" ] || cat "$group/../$setting" >"$group/$setting"
		done
		# Or the whole cluster would get the CPU time of one process of the host.
		[ ! -e "$group/cpu.shares" ] || echo 8192 >"$group/cpu.shares"
		[ ! -e "$group/cpu.weight" ] || echo 800 >"$group/cpu.weight"
		echo $$ >"$group/cgroup.procs"
	done <"$dir/own-cgroups"
	THESIS_KUBERNETES_STAGE=namespaces exec unshare --net --mount --pid --cgroup --uts --ipc --fork --mount-proc --kill-child tini -- "$0" "$dir"
	;;
namespaces)
	dir=$1
	[ "$PPID" = 1 ] || fail "this stage runs only inside the cluster's namespaces"
	isolate
	serve
	exit
	;;
esac

[ $# -gt 0 ] || fail "usage: $0 COMMAND [ARGUMENT]..."
[ "$(id -u)" = 0 ] || fail "only root can start a cluster"
PATH=$PATH:/usr/sbin:/sbin:${XDG_CACHE_HOME:-$HOME/.cache}/thesis-kubernetes/bin
for program in kubectl kube-apiserver kube-controller-manager kube-scheduler kubelet etcd containerd ctr runc /usr/lib/cni/ptp \
	tini unshare nsenter setpriv ip curl jq openssl; do
	command -v "$program" >/dev/null || fail "$program is not installed"
done

# Not under TMPDIR: the path of a socket must be short.
dir=$(mktemp -d /tmp/thesis-kubernetes.XXXXXX)
holder='' command=''
init() { tr -d ' ' <"/proc/$holder/task/$holder/children"; }
# shellcheck disable=SC2317 # The trap calls it.
stop() {
	[ -z "$command" ] || kill "$command" 2>/dev/null || true
	if [ -n "$holder" ]; then
		kill -KILL "$(init 2>/dev/null | grep . || echo "$holder")" 2>/dev/null || true
		wait "$holder" 2>/dev/null || true
		while read -r group; do
			[ ! -d "$group" ] || find "$group" -depth -type d -exec rmdir {} + || true
		done <"$dir/own-cgroups"
	fi
	rm -rf "$dir"
}
trap stop EXIT
trap 'exit 2' INT TERM HUP

configure
grep -E '^[^ ]+ [^ ]+ cgroup2? ' /proc/mounts >"$dir/cgroups"
own_cgroups >"$dir/own-cgroups"
export KUBECONFIG=$dir/kubeconfig CONTAINERD_ADDRESS=$dir/containerd.sock CONTAINERD_NAMESPACE=k8s.io
unset HTTP_PROXY HTTPS_PROXY http_proxy https_proxy
THESIS_KUBERNETES_STAGE=cgroups setsid setpriv --pdeathsig KILL "$0" "$dir" </dev/null >"$dir/logs/script" 2>&1 &
holder=$!

until [ -e "$dir/ready" ]; do
	if [ "$SECONDS" -gt 300 ] || ! kill -0 "$holder" 2>/dev/null; then
		tail -n 10 "$dir"/logs/* >&2
		fail "the cluster did not start"
	fi
	sleep 0.1
done
THESIS_TEST_KUBERNETES_PID=$(init)
export THESIS_TEST_KUBERNETES_PID

# In the background, so that a signal is acted on at once.
nsenter --target "$THESIS_TEST_KUBERNETES_PID" --net "$@" <&0 &
command=$!
status=0
wait "$command" || status=$?
command=''
exit "$status"
