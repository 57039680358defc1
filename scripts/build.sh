#!/usr/bin/env bash
# Builds thesis and thesis-oracle, reproducibly: scripts/build.sh [FOLDER [thesis-oracle]]
#
# A lock holds the oracle's digest, so nothing of this machine or this commit may
# reach that binary. GOOS and GOARCH choose the platform.
set -euo pipefail
cd "$(dirname "$0")/.."
out=${1:-bin}

export CGO_ENABLED=0 GOAMD64=v1 GOARM64=v8.0 GOFLAGS='' GOEXPERIMENT='' GOFIPS140=off GOWORK=off
export GOGC=400 # The compiler trades memory for time; its output is the same.
GOTOOLCHAIN=$(scripts/toolchain.sh)
export GOTOOLCHAIN

commit=$(git describe --always --dirty --abbrev=12 --exclude='*' 2>/dev/null || true)
flags=(-trimpath -buildvcs=false)
mkdir -p "$out"
go build "${flags[@]}" -ldflags='-s -w -buildid=' -o "$out/" ./cmd/thesis-oracle
[ "${2:-}" != thesis-oracle ] || exit 0
# Its build ID lets go see that the folder already holds this program, and skip the link.
go build "${flags[@]}" -ldflags="-s -w -X $(go list -m)/internal/version.commit=$commit" -o "$out/" ./cmd/thesis
