#!/usr/bin/env bash
# How well search and shrink do on the fixture. Arguments choose parts: finds,
# correct, strategies, shrink. Worlds have a light, short load, so that many fit.
set -euo pipefail
cd "$(dirname "$0")/../.."
# shellcheck source=scripts/fixture.sh
. scripts/fixture.sh
parallel=${PARALLEL:-6}

sed -i '/^profiles:/,$d' thesis.yaml
cat >>thesis.yaml <<'YAML'
limits: {worlds: 16}
workload: {rate: 300, timeout: 300ms}
profiles:
  default: {duration: 2s, budget: 2h, faults: []}
  twelve:
    worlds: 1
    budget: 1h
    faults:
      - net.latency(all, delay=2ms)@0s..200ms
      - proc.pause(role:follower)@200ms..300ms
      - net.duplicate(n2)@300ms..500ms
      - clock.drift(n3, rate=2)@400ms..600ms
      - proc.slow(n1)@500ms..700ms
      - net.partition(role:leader)@700ms..1300ms
      - net.reorder(all, by=5ms)@1300ms..1500ms
      - proc.kill(n2)@1400ms..1500ms
      - net.bandwidth(n1, rate=10Mbit)@1500ms..1700ms
      - proc.restart(n3)@1600ms..1700ms
      - net.loss(n1<->n3)@1700ms..1900ms
      - net.latency(n2, delay=10ms)@1800ms..2s
YAML
thesis oracles lock --reason "short worlds to calibrate with" >/dev/null

# Why a world was no trial goes to stderr.
search() {
  thesis search --backend embedded --parallel "$parallel" --json "$@" >search.json 2>/dev/null || true
  jq -r '.worlds[] | select(.verdict == "INCONCLUSIVE") | "  \(.name): \(.reasons[0].message)"' search.json >&2
  cat search.json
}
# Ten commands side by side, each running one world after another.
ten_times() { seq 10 | xargs -P "$parallel" -I{} sh -c "thesis $1 --backend embedded --json >try-{}.json 2>/dev/null || true"; }
# The number of the first world that failed, or one more than were run.
first_fail='(.worlds | map(.verdict) | (index("FAIL") // length)) + 1'

finds() {
  for bug in ${BUGS:-stale-lease early-ack no-fsync torn-tail clock-lease ignored-write-error double-apply stale-checkpoint strict-replay}; do
    KV_BUG=$bug search --worlds 500 --seed 1 | jq -r "\"$bug: \" + if .verdict == \"FAIL\" then \"found at world \($first_fail)\" else \"not found in \(.worlds | length) worlds\" end"
  done
}

correct() {
  search --worlds 200 --seed 1 --keep-going |
    jq -r '"correct build: " + ([.worlds[] | .reasons[0].code // .verdict] | group_by(.) | map("\(length) \(.[0])") | join(", "))'
}

strategies() {
  for bug in ${BUGS:-stale-checkpoint strict-replay}; do
    for strategy in guided random; do
      KV_BUG=$bug ten_times "search --worlds 60 --seed {} --strategy $strategy"
      jq -rsc "map($first_fail) | sort | \"$bug, $strategy: median \((.[4] + .[5]) / 2) worlds to the first FAIL, of \(.)\"" try-*.json
    done
  done
}

shrink() {
  world=$(KV_BUG=stale-lease thesis run --profile twelve --backend embedded --json 2>/dev/null | jq -r .run || true)
  KV_BUG=stale-lease ten_times "shrink $world"
  jq -r '"12 faults shrunk to \(.world.faults | map("\(.kind)(\(.target))") | join(" ")), \(.reproduced) of \(.trials)"' try-*.json
}

[ $# -gt 0 ] || set -- finds correct strategies shrink
for part; do
  case $part in
  finds) finds ;;
  correct) correct ;;
  strategies) strategies ;;
  shrink) shrink ;;
  *) echo "no such part: $part" >&2 && exit 5 ;;
  esac
done
