#!/bin/bash
# Runs a command beside a container engine of its own, then removes the engine and
# all that it stored. The engine has its own network, mounts, processes and
# cgroups, so the host's links, firewall and Docker service are left alone.
# Needs root and tini.
#
#   THESIS_ENGINE=podman scripts/private-docker.sh go test ./test/docker
#
# THESIS_ENGINE chooses among those that install-tools.sh provides:
#
#   docker-28   Docker 28 with the containerd image store; the default where it is installed
#   docker-20   the dockerd on PATH, which Debian 12 has at 20.10; the default elsewhere
#   rootless    Docker 28, run by the user nobody
#   podman      Podman 5, through its Docker API
#
# The command gets DOCKER_HOST; THESIS_TEST_DOCKER_HOST, which offers the engine
# to the tests; THESIS_TEST_DOCKER_PID, whose end is the engine's; and THESIS_ENGINE.
set -euo pipefail
# shellcheck source=scripts/private.sh
. "$(dirname "$0")/private.sh"

[ $# -gt 0 ] || fail "usage: $0 COMMAND [ARGUMENT]..."
docker28=/var/cache/thesis-engines/docker-28/usr podman=/var/cache/thesis-engines/podman
[ -d $docker28 ] || : "${THESIS_ENGINE:=docker-20}"
export THESIS_ENGINE=${THESIS_ENGINE:-docker-28}

# configure_docker SETTINGS writes the daemon's file, and sets daemon to the command that starts it.
configure_docker() {
	cat >"$dir/daemon.json" <<-JSON
		{
			"hosts": ["unix://$dir/docker.sock"], "pidfile": "$dir/dockerd.pid",
			"data-root": "$dir/data", "exec-root": "$dir/exec", $1
		}
	JSON
	daemon=(dockerd --config-file "$dir/daemon.json")
}

case $THESIS_ENGINE in
docker-20)
	prepare docker dockerd
	configure_docker '"features": {}'
	;;
docker-28)
	prepare docker $docker28/sbin/dockerd
	configure_docker '"iptables": false, "ip6tables": false, "features": {"containerd-snapshotter": true}'
	daemon=(env PATH="$docker28/sbin:$docker28/bin:$PATH" "${daemon[@]}")
	;;
rootless)
	prepare docker $docker28/bin/rootlesskit newuidmap
	configure_docker '"iptables": false, "ip6tables": false, "bridge": "none"'
	echo nobody:200000:65536 >"$dir/subids"
	chown nobody "$dir"
	# shellcheck disable=SC2016 # The inner shell expands these, among the engine's own mounts.
	daemon=(sh -ec 'mount --bind "$0" /etc/subuid; mount --bind "$0" /etc/subgid
		# The devices as udev makes them on most hosts.
		if [ -c /dev/fuse ]; then mknod -m 666 /run/fuse c 10 229; mount --bind /run/fuse /dev/fuse; fi
		mount -t tmpfs tmpfs /dev/net; mknod -m 666 /dev/net/tun c 10 200; exec "$@"' "$dir/subids"
		setpriv --reuid=nobody --regid=nogroup --clear-groups
		env PATH="$docker28/sbin:$docker28/bin:/usr/sbin:/usr/bin:$podman/bin" HOME="$dir" XDG_RUNTIME_DIR="$dir"
		rootlesskit --state-dir="$dir/kit" --net=slirp4netns --copy-up=/etc --copy-up=/run --propagation=rslave "${daemon[@]}")
	;;
podman)
	prepare docker $podman/bin/podman
	cat >"$dir/containers.conf" <<-TOML
		[containers]
		init_path = "/usr/bin/tini-static"
		seccomp_profile = "$podman/share/containers/seccomp.json"
		default_ulimits = ["nofile=$(ulimit -Hn)", "nproc=$(ulimit -Hu | sed s/unlimited/-1/)"]
		[network]
		network_config_dir = "$dir/networks"
		[engine]
		cgroup_manager = "cgroupfs"
		events_logger = "file"
		image_copy_tmp_dir = "$dir"
		lock_type = "file"
		helper_binaries_dir = ["$podman/lib/podman", "$podman/libexec/podman"]
	TOML
	install -D $podman/etc/containers/policy.json "$dir/.config/containers/policy.json"
	printf '[[registry]]\nlocation = "127.0.0.1"\ninsecure = true\n' >"$dir/.config/containers/registries.conf"
	# Podman keeps a cache in /var/lib, wherever its root is.
	# shellcheck disable=SC2016
	daemon=(sh -ec 'mount -t tmpfs tmpfs /var/lib; exec "$@"' sh
		env PATH="$podman/bin:$PATH" CONTAINERS_CONF="$dir/containers.conf" HOME="$dir"
		podman --root "$dir/data" --runroot "$dir/exec" --storage-driver overlay
		system service --time 0 "unix://$dir/docker.sock")
	;;
*) fail "THESIS_ENGINE must be docker-28, docker-20, rootless or podman" ;;
esac

answers() { curl -fsS --max-time 10 --noproxy '*' --unix-socket "$dir/docker.sock" http://engine/_ping; }
start_daemons 120 answers "${daemon[@]}"

export DOCKER_HOST=unix://$dir/docker.sock THESIS_TEST_DOCKER_PID=$init
export THESIS_TEST_DOCKER_HOST=$DOCKER_HOST
unset DOCKER_CONTEXT DOCKER_TLS_VERIFY DOCKER_CERT_PATH
run_beside "$@"
