#!/usr/bin/env bash
# What the failing disk and the traced clocks cost the fixture while no fault is in effect.
set -euo pipefail
cd "$(dirname "$0")/../.."
# shellcheck source=scripts/fixture.sh
. scripts/fixture.sh

sed -i '/^profiles:/,$d' thesis.yaml
cat >>thesis.yaml <<'END'
workload: {rate: 0}
profiles:
  plain: {faults: []}
  disk: {faults: ["disk.latency(all, delay=1ms)@3990ms..4s"]}
  clock: {faults: ["clock.jump(all, by=1ms)@3990ms..4s"]}
END
thesis oracles lock --reason "profiles for a benchmark" >/dev/null 2>&1
for profile in plain disk clock; do
	run=$(thesis run --profile $profile --backend embedded --json 2>/dev/null | jq -r .run)
	jq -rs --arg rig $profile '"\($rig): \((map(.ops.ok) | add) * 1e9 / (map(.load) | add) | floor) operations a second"' \
		.prothesis/runs/"$run"/world-*/result.json
done
