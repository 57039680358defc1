#!/usr/bin/env bash
# How long thesis takes to start, beside an empty Go program. Every world pays it.
set -euo pipefail
cd "$(dirname "$0")/../.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

echo 'package main; func main() {}' >"$work/empty.go"
go build -o "$work/empty" "$work/empty.go"
go run ./scripts/bench/start bin/thesis "$work/empty"
