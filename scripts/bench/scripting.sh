#!/usr/bin/env bash
# What the JavaScript engine and the MCP SDK add to every start of thesis.
set -euo pipefail
cd "$(dirname "$0")/../.."

starts=25
theirs='goja|regexp2|sourcemap|google/pprof|text/(collate|cases)|modelcontextprotocol|google/jsonschema|segmentio|uritemplate|oauth2|internal/(script|mcp)$'
for _ in $(seq $starts); do
  { GODEBUG=inittrace=1 bin/thesis version >/dev/null; } 2>&1
done | awk -v theirs="$theirs" -v starts=$starts '
  $1 == "init" && (!($2 in least) || $5 < least[$2]) { least[$2] = $5 }
  END {
    for (name in least) {
      all += least[name]
      if (name ~ theirs) added += least[name]
    }
    printf "package initialisation in thesis version, each the least of %d starts: %.1f ms, of which goja and the MCP SDK %.1f ms\n", starts, all, added
  }'
