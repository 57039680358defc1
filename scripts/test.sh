#!/usr/bin/env bash
# Runs the tests, and lists at the end those that this host could not run.
# Arguments go to `go test` in place of ./...
set -euo pipefail
cd "$(dirname "$0")/.."

{
  # The live tests mostly wait, so more of them run at once than there are cores.
  go test -json -count=1 -timeout=25m -p=2 -parallel=4 "${@:-./...}" || echo '{"Action":"fail"}'
  if [ $# -eq 0 ]; then
    go test -C testdata/kvfixture -json -count=1 ./... || echo '{"Action":"fail"}'
  fi
} | go run ./scripts/tally
