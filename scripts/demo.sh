#!/usr/bin/env bash
# Catches a planted bug in the fixture, then passes the correct build.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH=$PWD/bin:$PATH

project=testdata/kvfixture
if ! thesis -C $project oracles verify 2>/dev/null; then
  # Another Go or platform builds another oracle. The committed lock stays as it is.
  echo "This thesis-oracle is not the one in the fixture's lock, so the demo locks a copy."
  mkdir -p bin/demo
  cp -R $project/bin $project/*.yaml $project/*.js bin/demo
  project=bin/demo
  thesis -C $project oracles lock --reason "the demo's own build of the oracle"
fi

expect() {
  local want=$1 got=0
  shift
  printf '\n$ %s\n' "$*"
  env "$@" || got=$?
  echo "exit $got"
  [ "$got" = "$want" ]
}
expect 1 KV_BUG=stale-lease thesis -C $project run --parallel 3
expect 0 KV_BUG= thesis -C $project run --parallel 3
