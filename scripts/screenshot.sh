#!/usr/bin/env bash
# Makes docs/report.png from a real run of the fixture with a planted bug. It needs
# `make build` and chromium, and uses pngquant to make the file small.
set -euo pipefail
cd "$(dirname "$0")/.."
picture=$PWD/docs/report.png
. scripts/fixture.sh

status=0
KV_BUG=stale-lease thesis run --profile stale-lease || status=$?
[ "$status" = 1 ]
thesis report -o report.html

flags=(--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update
  --disable-sync --host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir="$PWD/browser" --hide-scrollbars)
if [ "$(id -u)" = 0 ]; then
  flags+=(--no-sandbox)
fi
chromium "${flags[@]}" --window-size=1144,606 --screenshot="$PWD/full.png" "file://$PWD/report.html" 2>/dev/null
pngquant --force --strip --output "$picture" 64 full.png
