#!/usr/bin/env bash
# Runs thesis check on each row of a folder's expected.tsv: scripts/conformance.sh DIR
#
# The table has a header, and then the columns file, model, flags and exit. A row
# must give its exit code within ten seconds. THESIS names another binary.
set -euo pipefail
dir=${1:?name a folder that holds expected.tsv, as in: make conformance DIR=histories}
thesis=${THESIS:-$(dirname "$0")/../bin/thesis}
table=$dir/expected.tsv
[ -r "$table" ] || { echo "there is no $table" >&2; exit 2; }

rows=0 wrong=0
# read would join the tabs around an empty column, so they become unit separators.
while IFS=$'\037' read -r file model flags want _ || [ -n "$file" ]; do
  [ -n "$file" ] || continue
  rows=$((rows + 1))
  read -ra words <<<"$flags"
  got=0
  output=$(timeout 10 "$thesis" check "$dir/$file" --model "$model" ${words[@]+"${words[@]}"} 2>&1 </dev/null) || got=$?
  # A missing file is exit 5 too, which must not pass for a malformed one.
  [ -f "$dir/$file" ] || got="no such file"
  [ "$got" != 124 ] || got="no answer in 10s"
  if [ "$got" != "$want" ]; then
    wrong=$((wrong + 1))
    printf '%s: want exit %s, got %s\n%s\n\n' "$file" "$want" "$got" "$output"
  fi
done < <(tail -n +2 "$table" | tr -d '\r' | tr '\t' '\037')

echo "$table: $((rows - wrong)) of $rows rows as expected, in ${SECONDS}s"
[ "$rows" -gt 0 ] && [ "$wrong" -eq 0 ]
