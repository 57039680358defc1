#!/usr/bin/env bash
# Boot and teardown on Docker, beside Compose on the same file; then how long a
# killed run's containers last. Needs root and docker-compose.
set -euo pipefail
cd "$(dirname "$0")/../.."

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/bin"
cp testdata/kvfixture/{*.yaml,*.js,Dockerfile,.dockerignore} "$work"
cp testdata/kvfixture/bin/kv "$work/bin"

THESIS_ORACLE=$PWD/bin/thesis-oracle scripts/private-docker.sh go run ./scripts/bench/docker "$work"
scripts/private-docker.sh go test ./test/docker -count=1 -v -run '^TestEveryWayToDieOnDocker$' | grep -o 'after a kill.*'
