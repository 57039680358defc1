#!/usr/bin/env bash
# Checks all source, tests included. It needs golangci-lint, shellcheck, mypy and tsc.
set -euo pipefail
cd "$(dirname "$0")/.."
export GOGC=400 # The Go linters trade memory for time.

unformatted=$(git ls-files -z '*.go' | xargs -0 gofmt -l)
if [ -n "$unformatted" ]; then
  printf 'gofmt would change:\n%s\n' "$unformatted"
  exit 1
fi
config=$PWD/.golangci.yml
# golangci-lint cannot read what a newer Go than its own has compiled, and it reads
# only types, so nothing is optimised. go vet is that of the Go which builds the programs.
for module in . testdata/kvfixture testdata/sdkprogram; do
  (cd "$module" && go vet -tags bench,calibrate ./... && GOTOOLCHAIN=local GOFLAGS="${GOFLAGS:-} '-gcflags=all=-N -l -dwarf=false'" \
    golangci-lint run --config "$config" ./...)
done
git ls-files -z '*.sh' .ci/run deploy/debian | xargs -0 shellcheck -x
# One at a time, since scripts share names. The cache spares each the standard library's types.
cache=$(mktemp -d)
trap 'rm -rf "$cache"' EXIT
git ls-files -z '*.py' | xargs -0 -n 1 mypy --strict --cache-dir="$cache"
tsc --project internal/present/html
tsc --strict --checkJs --allowJs --noEmit --target es2020 testdata/kvfixture/failover.js
