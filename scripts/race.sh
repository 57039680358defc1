#!/usr/bin/env bash
# Runs the packages' tests under the race detector, and then the live tests that
# cover the most of the runner and the agent, with thesis itself built that way.
set -euo pipefail
cd "$(dirname "$0")/.."
export CGO_ENABLED=1 GOFLAGS='-trimpath -buildvcs=false'

scripts/private-docker.sh scripts/test.sh -race -short ./internal/... ./pkg/...
scripts/test.sh -race -run '^TestRaceSmoke' ./test
