#!/usr/bin/env bash
# Races real runs, prunes, sweeps and readers in one project for a minute.
set -euo pipefail
cd "$(dirname "$0")/../.."
THESIS_REQUIRE=all go test ./test/embedded -count=1 -v -run '^TestRunsPrunesAndSweepsRace$' -corpus-race=1m
