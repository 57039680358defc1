#!/bin/bash
# Source this, as root, to give processes cgroups of their own. It handles cgroup
# v1 and v2, and writes only to cgroups that it has made.

fail() {
	echo "${0##*/}: $*" >&2
	exit 2
}

# cgroups are those that were made, one in each hierarchy. On v2 a cgroup that
# shares out controllers may hold no process, so those go in its child, leaf.
cgroups=() leaf=''

# cgroup_mounts prints the lines of /proc/mounts that are hierarchies.
cgroup_mounts() { grep -E '^[^ ]+ [^ ]+ cgroup2? ' /proc/mounts; }

# cgroups_make NAME PATTERN makes a cgroup below this process's own, in each hierarchy whose controllers match.
cgroups_make() {
	local at type options controllers path
	while read -r _ at type options _; do
		while IFS=: read -r _ controllers path; do
			if [[ $type = cgroup && -n $controllers && ,$options, = *,$controllers,* && $controllers =~ $2 ]]; then
				make_v1 "$at${path%/}/$1"
			elif [[ $type = cgroup2 && -z $controllers && $(<"$at/cgroup.controllers") =~ $2 ]]; then
				make_v2 "$at" "${path%/}" "$1"
			fi
		done </proc/self/cgroup
	done < <(cgroup_mounts)
}

make_v1() {
	local setting
	mkdir "$1"
	cgroups+=("$1")
	for setting in cpuset.cpus cpuset.mems; do
		[ ! -e "$1/$setting" ] || cat "$1/../$setting" >"$1/$setting"
	done
}

# Our own cgroup holds a process, so the parent is the nearest one above that can give memory a limit.
make_v2() {
	local parent=$1$2
	while grep -qw memory "$1/cgroup.controllers" && ! grep -qw memory "$parent/cgroup.subtree_control"; do
		[[ $parent != "$1" && $(cat "$parent/memory.max" 2>/dev/null) != [0-9]* ]] ||
			fail "$parent does not share out its memory controller; move its processes to a child, and enable it"
		parent=${parent%/*}
	done
	mkdir "$parent/$3"
	cgroups+=("$parent/$3") leaf=$parent/$3/main
	mkdir "$leaf"
}

# cgroups_join moves the calling shell, which should be a subshell, into the cgroups.
cgroups_join() {
	local group
	for group in "${cgroups[@]}"; do echo "$BASHPID" >"$group/cgroup.procs"; done
}

# cgroups_file NAME... prints the first of the cgroups' files that has one of the names.
cgroups_file() {
	local group name
	for group in "${cgroups[@]}"; do
		for name; do
			[ ! -e "$group/$name" ] || { echo "$group/$name" && return; }
		done
	done
	fail "no cgroup of this host has $1"
}

# cgroups_limit MEBIBYTES TASKS caps memory, and processes with their threads.
cgroups_limit() {
	local memory tasks
	memory=$(cgroups_file memory.max memory.limit_in_bytes)
	tasks=$(cgroups_file pids.max)
	echo "$1M" >"$memory"
	echo "$2" >"$tasks"
}

# host_memory PERCENT prints that much of the host's memory, in MiB.
host_memory() { awk -v percent="$1" '/^MemTotal:/ { print int($2 / 1024 * percent / 100) }' /proc/meminfo; }

# cgroups_remove SECONDS removes the cgroups and all below them, once their processes have ended.
cgroups_remove() {
	local group deadline=$((SECONDS + $1))
	for group in "${cgroups[@]}"; do
		while [ -d "$group" ] && ! find "$group" -depth -type d -exec rmdir {} + 2>/dev/null; do
			[ "$SECONDS" -lt "$deadline" ] || return 1
			sleep 0.05
		done
	done
}
