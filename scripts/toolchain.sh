#!/usr/bin/env bash
# Prints the GOTOOLCHAIN with which to build and test: the Go of .go-version, if it can be had.
set -euo pipefail
pinned=go$(cat "$(dirname "$0")/../.go-version")
if GOTOOLCHAIN=$pinned go version >/dev/null 2>&1; then
  echo "$pinned"
else
  echo "warning: Go ${pinned#go} is not available, so thesis-oracle will not match locks made with it" >&2
  go env GOTOOLCHAIN
fi
