#!/usr/bin/env bash
# Source this from the repository's top, after `make build`, to work in a freshly
# locked copy of the fixture, with thesis on PATH. At exit the copy is removed
# and background jobs are ended.

PATH=$PWD/bin:$PATH
work=$(mktemp -d)
trap 'jobs -pr | xargs -r kill; rm -rf "$work"' EXIT
cp -R testdata/kvfixture/{bin,*.yaml,*.js} "$work"
cd "$work" || exit
thesis oracles lock --reason "a copy to measure" >/dev/null
