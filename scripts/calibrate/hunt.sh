#!/usr/bin/env bash
# How well search and shrink do. It prints the figures, and exits 1 if an aim is missed.
# Arguments choose parts; the default is all:
#   finds    worlds to the first FAIL, for each bug of docs/bugs.md. Aim: within 50, for nine seeds of ten
#   correct  searches of the correct fixture. Aim: no FAIL, and at most 2% INCONCLUSIVE
#   real     searches of the examples and of Redis Cluster. Aim: at most 2% INCONCLUSIVE, over all of them
#   shrink   worlds spent on a sure bug among five faults. Aim: at most 25
# SEEDS, BUGS and SYSTEMS are lists that narrow these. WORLDS is for each seed of correct and real, and
# PARALLEL commands run at once. The fixture's worlds have a light, short load, so that many fit.
set -euo pipefail
cd "$(dirname "$0")/../.."
top=$PWD
# shellcheck source=scripts/fixture.sh
. scripts/fixture.sh

# The rows of the tables of bugs.
rows=$(grep -E '^\| .[a-z0-9-]+. \|' "$top/docs/bugs.md")
read -ra seeds <<<"${SEEDS:-1 2 3 4 5 6 7 8 9 10}"
read -ra bugs <<<"${BUGS:-$(cut -d'`' -f2 <<<"$rows" | xargs)}"
read -ra systems <<<"${SYSTEMS:-etcd redis redis-sentinel redis-cluster postgres}"
parallel=${PARALLEL:-8}
missed=0

sed -i '/^profiles:/,$d' thesis.yaml
cat >>thesis.yaml <<'YAML'
workload: {rate: 300, timeout: 300ms}
profiles:
  default: {duration: 2s, budget: 1h, faults: []}
  five:
    worlds: 1
    duration: 1s
    budget: 1h
    faults:
      - net.latency(all, delay=2ms)@50ms..200ms
      - net.duplicate(n2)@200ms..350ms
      - disk.power(n3, torn=true)@400ms..500ms
      - proc.slow(n1)@550ms..700ms
      - net.reorder(all, by=5ms)@700ms..850ms
YAML

# project FOLDER [KIND] makes a locked copy of the fixture, whose searches also draw a kind that must be named.
project() {
  mkdir -p "$1"
  cp -R bin compose.yaml thesis.yaml "$1"
  [ -z "${2:-}" ] || echo "search: {kinds: [net, proc, clock, disk, admin, mem.limit, $2]}" >>"$1/thesis.yaml"
  approve "$1"
}

approve() {
  echo "limits: {worlds: $parallel}" >>"$1/thesis.yaml"
  thesis -C "$1" oracles lock --reason "short worlds to calibrate with" >/dev/null
}

# begin FILE BUG ARGUMENT… runs thesis in the background once there is room, and keeps its JSON.
begin() {
  while [ "$(jobs -pr | wc -l)" -ge "$parallel" ]; do wait -n || true; done
  KV_BUG=$2 thesis "${@:3}" --backend embedded --json >"$1" 2>/dev/null &
}

# report PROGRAM FILE… prints what a jq program makes of some documents. A line that ends in MISSED is an aim.
report() {
  local text
  text=$(jq -rs '
    def aim(met): if met then "" else ": MISSED" end;
    def all_worlds: [.[] | (.first_world | select(.verdict == "PASS")), .worlds[]?];
    def tally: group_by(.verdict) | map("\(length) \(.[0].verdict)") | join(", ");
    def unjudged: map(select(.verdict != "PASS" and .verdict != "FAIL"));
    def causes: unjudged[] | "  \(.reasons[0].code): \(.reasons[0].message)";
    (.[] | select(.schema == "thesis.error/1") | "\(.reasons[0].message): MISSED"), ('"$1"')' "${@:2}")
  echo "$text"
  if grep -q 'MISSED$' <<<"$text"; then missed=1; fi
}

# shellcheck disable=SC2016 # The variables are jq's.
finds() {
  local bug row seed
  for bug in "${bugs[@]}"; do
    row=$(grep "^| \`$bug\` " <<<"$rows") || { echo "docs/bugs.md has no bug $bug" >&2 && exit 5; }
    project "$bug" "$(cut -d'|' -f4 <<<"$row" | grep -om1 'disk\.wipe\|net\.readdress' || true)"
    for seed in "${seeds[@]}"; do begin "$bug/$seed.json" "$bug" -C "$bug" search --seed "$seed"; done
  done
  wait
  for bug in "${bugs[@]}"; do
    report '(sort_by(.seed) | map(if .verdict == "FAIL" then .worlds | length else null end)) as $counts
      | ($counts | map(values) | sort) as $found
      | "'"$bug"': found for \($found | length) of \(length) seeds, at worlds \($counts | map(. // "-") | join(" "))"
        + ", median \($found[length / 2 | floor] // "over 50")" + aim(10 * ($found | length) >= 9 * length),
        (all_worlds | causes)' "$bug"/*.json
  done
}

correct() {
  local seed
  project correct
  for seed in "${seeds[@]}"; do
    begin "correct/$seed.json" "" -C correct search --seed "$seed" --worlds "${WORLDS:-13}" --keep-going
  done
  wait
  report 'all_worlds | "the correct build: \(tally)"
    + aim(length > 0 and all(.verdict != "FAIL") and 50 * (unjudged | length) <= length),
    causes, (.[].violations[]? | "  \(.oracle)/\(.class): \(.message)")' correct/*.json
}

# Redis Sentinel and Redis Cluster really lose writes, so a FAIL here is counted and is no miss.
real() {
  local system seed
  # These systems take more of the host than the fixture does.
  local parallel=$(((parallel + 1) / 2))
  for system in "${systems[@]}"; do
    mkdir -p real
    cp -R "$(find "$top/examples" "$top/test/embedded/testdata" -maxdepth 1 -name "$system" | head -1)" real
    approve "real/$system"
    for seed in "${seeds[@]}"; do
      begin "real/$system/$seed.json" "" -C "real/$system" search --seed "$seed" --worlds "${WORLDS:-3}" --keep-going
    done
  done
  wait
  for system in "${systems[@]}"; do
    report 'all_worlds | "'"$system"': \(tally)", causes' "real/$system"/*.json
  done
  report '[.[].worlds[]?] | "real systems: \(unjudged | length) of \(length) worlds could not be judged"
    + aim(length > 0 and 50 * (unjudged | length) <= length)' real/*/*.json
}

# shellcheck disable=SC2016 # The variables are jq's.
shrink() {
  local run seed
  project shrink
  for seed in "${seeds[@]}"; do
    run=$(KV_BUG=torn-tail thesis -C shrink run --profile five --seed "$seed" --backend embedded --json 2>/dev/null |
      jq -r .run || true)
    begin "shrink/$seed.json" torn-tail -C shrink shrink "$run"
  done
  wait
  report 'map(.worlds) | "shrink spent \(join(" ")) worlds" + aim(min > 0 and max <= 25)' shrink/*.json
  report 'map(.world.faults // [] | map(.kind) | join(" ")) | (map(select(. == "disk.power")) | length) as $right
    | "it left only the fault that is needed in \($right) of \(length) tries" + aim($right == length)' shrink/*.json
}

[ $# -gt 0 ] || set -- finds correct real shrink
for part; do
  case $part in
  finds) finds ;;
  correct) correct ;;
  real) real ;;
  shrink) shrink ;;
  *) echo "no such part: $part" >&2 && exit 5 ;;
  esac
done
exit "$missed"
