#!/usr/bin/env bash
# Builds a copy of the source in another folder, and compares it with bin/.
# The oracle, whose digest locks hold, is also built from a cold cache.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cp -R . "$work/source"
"$work/source/scripts/build.sh" "$work/again"
GOCACHE=$work/cache "$work/source/scripts/build.sh" "$work/cold" thesis-oracle
cmp bin/thesis "$work/again/thesis"
cmp bin/thesis-oracle "$work/again/thesis-oracle"
cmp bin/thesis-oracle "$work/cold/thesis-oracle"
echo "the builds are identical"
