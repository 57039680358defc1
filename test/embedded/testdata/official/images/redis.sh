#!/bin/sh
# Takes the steps of Redis's official image: root gives the data to the server's account, and becomes it.
set -e
if [ "$(id -u)" = 0 ]; then
  find . ! -user app -exec chown app {} +
  exec gosu app "$0" "$@"
fi
exec "$@"
