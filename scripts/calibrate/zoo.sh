#!/usr/bin/env bash
# Runs the fixture's profiles with and without their bugs, 20 worlds each way,
# and prints a table. Arguments name the profiles or bugs to run; the default is all.
set -euo pipefail
cd "$(dirname "$0")/../.."

IFS='|'
go test -tags calibrate -count=1 -timeout=2h -v -run "^TestCalibrateZoo\$/^(${*:-.*})\$" ./test/embedded
