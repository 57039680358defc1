#!/usr/bin/env bash
# Runs 20 worlds of each small application, and of the fixture's early-ack under the default
# workload. A correct one must PASS in all, and a bug must be caught in 18.
set -euo pipefail
cd "$(dirname "$0")/../.."
THESIS_REQUIRE=all go test -tags calibrate -count=1 -timeout=1h -v -run '^TestCalibrateApps$' ./test/embedded
