#!/bin/bash
# Runs a command under a cap on memory and on processes, which binds all that it
# starts, the containers of a private engine or cluster too. Needs root.
#
#   scripts/capped.sh make test-all
#
# THESIS_CAP_MEMORY is in MiB, and by default two thirds of the host's memory.
# THESIS_CAP_TASKS counts processes and their threads, and is by default 8192.
set -euo pipefail
# shellcheck source=scripts/cgroups.sh
. "$(dirname "$0")/cgroups.sh"

[ $# -gt 0 ] || fail "usage: $0 COMMAND [ARGUMENT]..."
[ "$(id -u)" = 0 ] || fail "only root can make a cgroup"
memory=${THESIS_CAP_MEMORY:-$(host_memory 66)} tasks=${THESIS_CAP_TASKS:-8192}

# Whatever is still in the cgroups was started by the command.
# shellcheck disable=SC2317 # The trap calls it.
stop() {
	local signal
	for signal in TERM KILL; do
		[ "${#cgroups[@]}" -gt 0 ] || return 0
		{ find "${cgroups[@]}" -name cgroup.procs -exec cat {} + | grep -vx 0 | sort -u | xargs -r kill -s "$signal"; } 2>/dev/null || true
		if cgroups_remove 20; then return; fi
	done
	fail "could not remove ${cgroups[*]}"
}
trap stop EXIT

cgroups_make "thesis-cap.$$.$RANDOM" 'memory|pids'
cgroups_limit "$memory" "$tasks"
echo "capped at $memory MiB and $tasks tasks" >&2
(
	cgroups_join
	if [ -n "$leaf" ]; then
		echo "$BASHPID" >"$leaf/cgroup.procs"
		sed -E 's/\w+/+&/g' "$leaf/../cgroup.controllers" >"$leaf/../cgroup.subtree_control"
	fi
	exec "$@"
)
