#!/usr/bin/env bash
# Runs each profile of the examples in ten worlds. Nine must end as docs/examples.md
# says, and none may FAIL where a PASS is expected. Arguments go to go test.
set -euo pipefail
cd "$(dirname "$0")/../.."
THESIS_REQUIRE=all go test ./test/embedded -count=1 -v -parallel 1 -timeout 1h -run '^TestExamples$' -example-runs=10 "$@"
