#!/usr/bin/env bash
# The runner's own peak resident memory for each operation of a long world, beyond that of a short
# one. It needs redis-server, which answers fast enough to make a long history.
set -euo pipefail
cd "$(dirname "$0")/../.."
# shellcheck source=scripts/fixture.sh
. scripts/fixture.sh
unset GOGC GOMEMLIMIT
aim=400 least=100000 above=0

cat >compose.yaml <<'END'
services:
  db: {image: redis, x-thesis: {program: redis-server}, entrypoint: [redis-server, --protected-mode, "no", --save, ""]}
END

# Runs one world of a workload for so long, and sets ops and peak. The kernel's account of an ended
# process would include its children, the agent and the oracles, so this reads the runner's while it lives.
measure() {
  cat >thesis.yaml <<END
version: 1
nodes: [db]
client: {type: redis, port: 6379}
workload: {type: $1, rate: 10000, clients: 24}
profiles: {default: {worlds: 1, faults: [], duration: $2}}
END
  thesis oracles lock --reason "a world to measure" >/dev/null 2>&1
  thesis run --backend embedded --json >verdict.json 2>progress &
  while kib=$(grep -s VmHWM /proc/$!/status); do
    peak=$((${kib//[^0-9]/} * 1024))
    sleep 0.02
  done
  wait $! || { cat progress >&2 && exit 1; }
  ops=$(jq '[.worlds[].ops[]] | add' verdict.json)
}

for workload in ${WORKLOADS:-register set list-append}; do
  measure "$workload" 1s
  few=$ops base=$peak
  measure "$workload" 40s
  if ((ops < least)); then
    echo "$workload: $ops operations are too few to measure by; it takes $least" >&2
    exit 1
  fi
  each=$(((peak - base) / (ops - few)))
  echo "$workload, the runner's memory: $((base >> 20)) MiB for $few operations, $((peak >> 20)) MiB for $ops;" \
    "$each bytes for each more (aim: at most $aim)"
  ((each <= aim)) || above=1
done
exit $above
