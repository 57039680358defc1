#!/bin/sh
# Takes the steps of PostgreSQL's official image: it drops root, and on an empty folder runs initdb and then a
# temporary server, which listens only on a Unix socket.
set -e
mkdir -p "$PGDATA"
chmod 00700 "$PGDATA"
if [ "$(id -u)" = 0 ]; then
  echo dropping root
  find "$PGDATA" /var/run/postgresql/ ! -user app -exec chown app {} +
  exec gosu app "$0" "$@"
fi
if [ ! -s "$PGDATA/PG_VERSION" ]; then
  initdb --username postgres --auth trust --no-locale
  echo 'host all all all trust' >>"$PGDATA/pg_hba.conf"
  echo "listen_addresses = '*'" >>"$PGDATA/postgresql.conf"
  pg_ctl --options "-c listen_addresses=''" --wait start
  pg_ctl --mode fast --wait stop
fi
exec "$@"
