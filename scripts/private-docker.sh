#!/bin/bash
# Runs a command beside a Docker engine of its own, then removes the engine and
# all that it stored. The engine has its own network, mounts, processes and
# cgroups, so the host's links, firewall and Docker service are left alone.
# Needs root, dockerd and tini.
#
#   scripts/private-docker.sh go test ./test/docker
#
# The command gets DOCKER_HOST; THESIS_TEST_DOCKER_HOST, which offers the engine
# to the tests; and THESIS_TEST_DOCKER_PID, whose end is the engine's.
set -euo pipefail
# shellcheck source=scripts/private.sh
. "$(dirname "$0")/private.sh"

[ $# -gt 0 ] || fail "usage: $0 COMMAND [ARGUMENT]..."
prepare docker dockerd

cat >"$dir/daemon.json" <<JSON
{
	"hosts": ["unix://$dir/docker.sock"],
	"data-root": "$dir/data",
	"exec-root": "$dir/exec",
	"pidfile": "$dir/dockerd.pid"
}
JSON

answers() { curl -fsS --max-time 10 --noproxy '*' --unix-socket "$dir/docker.sock" http://engine/_ping; }
start_daemons 120 answers dockerd --config-file "$dir/daemon.json"

export DOCKER_HOST=unix://$dir/docker.sock THESIS_TEST_DOCKER_PID=$init
export THESIS_TEST_DOCKER_HOST=$DOCKER_HOST
unset DOCKER_CONTEXT DOCKER_TLS_VERIFY DOCKER_CERT_PATH
run_beside "$@"
