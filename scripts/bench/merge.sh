#!/usr/bin/env bash
# How the cost of a merge grows with the number of shards.
set -euo pipefail
cd "$(dirname "$0")/../.."
go run ./scripts/bench/merge bin/thesis
