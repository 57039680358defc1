#!/usr/bin/env bash
# How surely a partition of the fixture's leader tells its correct build from a buggy
# one, on an idle machine and beside two busy loops.
set -euo pipefail
cd "$(dirname "$0")/../.."
# shellcheck source=scripts/fixture.sh
. scripts/fixture.sh

status=0
row() {
  local host=$1 bug=$2 verdict=$3 least=$4
  KV_BUG=$bug thesis run --profile "${bug:-default}" --worlds 20 --parallel "${PARALLEL:-2}" --backend embedded --json >verdict.json 2>/dev/null || true
  jq -r --arg row "$host, ${bug:-correct}" \
    '"\($row): " + ([.worlds[].verdict] | group_by(.) | map("\(length) \(.[0])") | join(", "))' verdict.json
  jq -e --arg verdict "$verdict" "[.worlds[] | select(.verdict == \$verdict)] | length >= $least" verdict.json >/dev/null || status=1
}
rows() {
  row "$1" "" PASS 20
  row "$1" stale-lease FAIL 19
  row "$1" early-ack FAIL 19
}
rows idle
for _ in 1 2; do
  timeout 30m sh -c 'while :; do :; done' &
done
rows "two busy loops"
exit $status
