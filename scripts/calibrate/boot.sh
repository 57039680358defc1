#!/usr/bin/env bash
# Boots PostgreSQL, started as in its official image, and a migration job: BOOTS times (20) on each backend, which must
# all PASS. Then times how soon a health check counts for each way of starting in testdata/starts. Needs root.
set -euo pipefail
cd "$(dirname "$0")/../.."
THESIS_REQUIRE=all scripts/private-docker.sh \
  go test -tags calibrate -count=1 -p 1 -timeout=1h -v -run '^TestCalibrateBoot' ./test/embedded ./test/docker
