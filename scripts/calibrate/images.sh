#!/usr/bin/env bash
# Runs the fixture's zoo from an image, with and without each bug, as an ordinary user with a subuid range and with a
# single uid. Then, also as root: `gauges` measures every kind of fault from inside an image, and `postgres` and
# `redis` must pass under several.
# Arguments name what to run; the default is all. WORLDS=1 gives each profile of the zoo one world.
# Needs root, to make up that user.
set -euo pipefail
cd "$(dirname "$0")/../.."

IFS='|'
go test -tags calibrate -count=1 -timeout=2h -v -run "^TestCalibrateImages\$/^(${*:-.*})\$" ./test/embedded
