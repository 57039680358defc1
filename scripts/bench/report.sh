#!/usr/bin/env bash
# The size of a large report, and the time to write it and to use it. It needs chromium.
set -euo pipefail
cd "$(dirname "$0")/../.."
go run ./scripts/bench/report bin/thesis
