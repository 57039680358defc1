#!/bin/bash
# What private-docker.sh and private-kubernetes.sh share: each runs a command
# beside daemons that have namespaces and cgroups of their own.

# shellcheck source=scripts/cgroups.sh
. "$(dirname "${BASH_SOURCE[0]}")/cgroups.sh"

# prepare NAME PROGRAM... checks the host, and makes the cgroups and the folder dir. All is removed at exit.
prepare() {
	local program
	[ "$(id -u)" = 0 ] || fail "only root can run this"
	PATH=$PATH:/usr/sbin:/sbin
	for program in "${@:2}" tini unshare setpriv ip curl; do
		command -v "$program" >/dev/null || fail "$program is not installed"
	done
	# Not under TMPDIR: the path of a socket must be short.
	dir=$(mktemp -d "/tmp/thesis-$1.XXXXXX")
	trap stop EXIT
	trap 'exit 2' INT TERM HUP
	mkdir "$dir/logs"
	cgroups_make "${dir##*/}" ''
}

# A saved pid may be another process's by now. bash signals a job only if it has not ended.
stop() {
	{
		kill %2 || true
		kill -KILL %1 || true
		wait %1 || true
	} 2>/dev/null
	cgroups_remove 60 || fail "processes remain in ${cgroups[*]}"
	rm -rf "$dir"
}

# start_daemons SECONDS READY COMMAND... runs the command in the new namespaces, waits
# until the function READY succeeds, and sets init to the pid of their first process.
start_daemons() {
	local holder
	# shellcheck disable=SC2016 # The inner shells expand these.
	local to_leaf='[ -z "$0" ] || echo $$ >"$0/cgroup.procs"; exec "$@"' inside='
		mount -t tmpfs tmpfs /run
		# Mounted anew, these begin at our own cgroups, so any cap above binds the containers too.
		echo "$0" | while read -r _ at type options _; do
			umount -l "$at"
			mount -t "$type" -o "$options" "$type" "$at"
		done
		mount --make-rshared /
		ip link set lo up
		exec tini -- "$@"'
	{
		cgroups_join
		unset HTTP_PROXY HTTPS_PROXY http_proxy https_proxy
		exec setsid setpriv --pdeathsig KILL unshare --cgroup sh -ec "$to_leaf" "$leaf" \
			unshare --net --mount --pid --uts --ipc --fork --mount-proc --kill-child sh -ec "$inside" "$(cgroup_mounts)" "${@:3}"
	} </dev/null >"$dir/logs/daemons" 2>&1 &
	holder=$!
	until "$2" >/dev/null 2>&1; do
		if [ "$SECONDS" -gt "$1" ] || ! kill -0 %1 2>/dev/null; then
			tail -n 20 "$dir"/logs/* >&2
			fail "it did not start"
		fi
		sleep 0.05
	done
	# shellcheck disable=SC2034 # The caller reads it.
	init=$(tr -d ' ' <"/proc/$holder/task/$holder/children")
}

# run_beside COMMAND... runs it in the background, so that a signal is acted on at once.
run_beside() {
	"$@" <&0 &
	wait $!
}
