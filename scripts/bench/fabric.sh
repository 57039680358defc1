#!/usr/bin/env bash
# Measures the switch's request rate beside a kernel bridge's, and how close a network fault's stamps are to its effect.
set -euo pipefail
cd "$(dirname "$0")/../.."
export THESIS_REQUIRE=all
go test -exec 'unshare --map-root-user --net' -tags bench -count=1 -v -run '^TestBenchRequestRate$' ./internal/agent/fabric
scripts/private-docker.sh go test -tags bench -count=1 -v -run '^TestBenchStamps$' ./test/embedded
