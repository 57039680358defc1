#!/bin/bash
# Runs a command beside a Docker engine of its own, then removes the engine and
# all that it stored. The engine has its own network, mounts and processes, so
# the host's links, firewall and Docker service are left alone. Needs root,
# dockerd and tini.
#
#   scripts/private-docker.sh make test
#
# The command gets DOCKER_HOST; THESIS_TEST_DOCKER_HOST, which offers the engine
# to the tests; and THESIS_TEST_DOCKER_PID, whose end is the engine's.
set -euo pipefail

fail() {
	echo "private-docker: $*" >&2
	exit 2
}

[ $# -gt 0 ] || fail "usage: $0 COMMAND [ARGUMENT]..."
[ "$(id -u)" = 0 ] || fail "only root can start an engine"
PATH=$PATH:/usr/sbin:/sbin
for program in dockerd tini unshare setpriv ip curl; do
	command -v "$program" >/dev/null || fail "$program is not installed"
done

# Not under TMPDIR: the path of a socket must be short.
dir=$(mktemp -d /tmp/thesis-docker.XXXXXX)
holder='' init='' command=''
# shellcheck disable=SC2317 # The trap calls it.
stop() {
	[ -z "$command" ] || kill "$command" 2>/dev/null || true
	if [ -n "$holder" ]; then
		# While the engine lives it can remove its containers' cgroups, which are the host's.
		for id in $(api /containers/json 2>/dev/null | grep -o '"Id":"[0-9a-f]*' | cut -c7-); do
			api "/containers/$id?force=1" -X DELETE >/dev/null 2>&1 || true
		done
		kill -KILL "${init:-$holder}" 2>/dev/null || true
		wait "$holder" 2>/dev/null || true
	fi
	rm -rf "$dir"
}
api() { curl -fsS --max-time 10 --noproxy '*' --unix-socket "$dir/docker.sock" "http://engine$1" "${@:2}"; }
trap stop EXIT
trap 'exit 2' INT TERM HUP

cat >"$dir/daemon.json" <<JSON
{
	"hosts": ["unix://$dir/docker.sock"],
	"data-root": "$dir/data",
	"exec-root": "$dir/exec",
	"pidfile": "$dir/dockerd.pid"
}
JSON

# shellcheck disable=SC2016 # The inner shell expands $1.
env -u HTTP_PROXY -u HTTPS_PROXY -u http_proxy -u https_proxy setsid setpriv --pdeathsig KILL \
	unshare --net --mount --pid --cgroup --fork --mount-proc --kill-child \
	sh -ec '
		mount -t tmpfs tmpfs /run
		# Mounted anew, these begin at our own cgroup, so its limits bind the containers too.
		echo "$2" | while read -r _ at _ options _; do
			[ -z "$at" ] || { umount -l "$at" && mount -t cgroup -o "$options" cgroup "$at"; }
		done
		mount --make-rshared /
		ip link set lo up
		exec tini -- dockerd --config-file "$1/daemon.json"' sh "$dir" "$(grep ' cgroup ' /proc/mounts)" </dev/null >"$dir/log" 2>&1 &
holder=$!

until api /_ping >/dev/null 2>&1; do
	if [ "$SECONDS" -gt 120 ] || ! kill -0 "$holder" 2>/dev/null; then
		tail -n 20 "$dir/log" >&2
		fail "the engine did not start"
	fi
	sleep 0.05
done
init=$(tr -d ' ' <"/proc/$holder/task/$holder/children")

export DOCKER_HOST=unix://$dir/docker.sock THESIS_TEST_DOCKER_PID=$init
export THESIS_TEST_DOCKER_HOST=$DOCKER_HOST
unset DOCKER_CONTEXT DOCKER_TLS_VERIFY DOCKER_CERT_PATH
# In the background, so that a signal is acted on at once.
"$@" <&0 &
command=$!
status=0
wait "$command" || status=$?
command=''
exit "$status"
