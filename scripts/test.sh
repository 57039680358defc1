#!/usr/bin/env bash
# Runs the tests, and lists at the end those that this host could not run.
# Arguments go to `go test` in place of ./...
set -euo pipefail
cd "$(dirname "$0")/.."

# The compiler trades memory for time, and the tests do not. lint.sh runs go vet.
go_test() { GOGC=400 go test -json -count=1 -vet=off -exec='env -u GOGC' "$@" || echo '{"Action":"fail"}'; }

{
  # The live tests mostly wait, so more of them run at once than there are cores.
  go_test -timeout=25m -p=2 -parallel=4 "${@:-./...}"
  if [ $# -eq 0 ]; then
    (cd testdata/kvfixture && go_test ./...)
  fi
} | go run ./scripts/tally
