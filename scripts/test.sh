#!/usr/bin/env bash
# Runs the tests in tiers, and lists at the end what this host lacked.
#
#   scripts/test.sh quick|all|rest [-FLAG=VALUE]... [PACKAGE]...
#   scripts/test.sh running LOG
#
# Flags go to `go test`. THESIS_TEST_LOG names the log, and `rest` runs what the
# quick tier of that log left. `running` lists what had started and not ended.
set -euo pipefail
cd "$(dirname "$0")/.."
GOTOOLCHAIN=$(scripts/toolchain.sh)
export GOTOOLCHAIN PATH=$PATH:/usr/sbin:/sbin

# The flags of scripts/build.sh, so that both use one build cache. The race detector adds its own.
flags='-trimpath -buildvcs=false'
CGO_ENABLED=0 GOFLAGS=$flags go build -o bin/tiers ./scripts/tiers
CGO_ENABLED=${CGO_ENABLED:-0} GOFLAGS="$flags ${GOFLAGS:-}" exec bin/tiers "$@"
