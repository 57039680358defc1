#!/usr/bin/env bash
# Measures thesis check beside plain porcupine and encoding/json. HISTORIES names a
# folder of public histories with an expected.tsv, and MODEL the only model to measure.
set -euo pipefail
cd "$(dirname "$0")/../.."
histories=${HISTORIES:-../shared/histories}
if [ -d "$histories" ]; then
  go run ./scripts/bench/check bin/thesis "$histories"
else
  echo "check, public histories: not measured, since there is no $histories"
  go run ./scripts/bench/check bin/thesis
fi
