#!/usr/bin/env bash
# How surely the fixture's failover scenario tells stale-checkpoint from the correct build.
set -euo pipefail
cd "$(dirname "$0")/../.."
# shellcheck source=scripts/fixture.sh
. scripts/fixture.sh

status=0
row() {
  local bug=$1 verdict=$2 least=$3
  KV_BUG=$bug thesis run --profile failover --worlds 20 --parallel "${PARALLEL:-2}" --backend embedded --json >verdict.json 2>/dev/null || true
  jq -r --arg row "failover, ${bug:-correct}" \
    '"\($row): " + ([.worlds[].verdict] | group_by(.) | map("\(length) \(.[0])") | join(", "))' verdict.json
  jq -e --arg verdict "$verdict" "[.worlds[] | select(.verdict == \$verdict)] | length >= $least" verdict.json >/dev/null || status=1
}
row "" PASS 20
row stale-checkpoint FAIL 18
exit $status
