#!/usr/bin/env bash
# What a world of the fixture costs beyond its load, and what its evidence weighs.
set -euo pipefail
cd "$(dirname "$0")/../.."
# shellcheck source=scripts/fixture.sh
. scripts/fixture.sh

worlds=5
began=$(date +%s%N)
thesis run --worlds $worlds --backend embedded --json >verdict.json 2>/dev/null
wall=$(($(date +%s%N) - began))

bundle=.prothesis/runs/$(jq -r .run verdict.json)
load=$(jq -s 'map(.duration) | add' "$bundle"/world-*/world.thesis)
ops=$(jq '[.worlds[].ops[]] | add' verdict.json)
bytes=$(find "$bundle" -type f -exec cat {} + | wc -c)
awk -v wall="$wall" -v planned="$load" -v ops="$ops" -v bytes="$bytes" -v worlds=$worlds 'BEGIN {
  printf "wall time of the whole command over planned load time, %d worlds: %.2f (aim: at most 1.25)\n", worlds, wall / planned
  printf "bytes of the whole bundle for each of %d operations: %.1f (aim: at most 35)\n", ops, bytes / ops
}'
