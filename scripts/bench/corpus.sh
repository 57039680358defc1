#!/usr/bin/env bash
# How the cost of reading the corpus grows with the number of runs, and with their histories.
set -euo pipefail
cd "$(dirname "$0")/../.."
go run ./scripts/bench/corpus bin/thesis
