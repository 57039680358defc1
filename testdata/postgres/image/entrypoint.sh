#!/bin/bash
# Starts PostgreSQL in the steps of its official image. On an empty folder that means initdb, and then the init scripts
# against a temporary server, which listens only on a Unix socket.
set -euo pipefail

if [ "$(id -u)" = 0 ]; then
  mkdir -p "$PGDATA" "$PGHOST"
  chown postgres "$PGDATA" "$PGHOST"
  exec gosu postgres "$0" "$@"
fi
if [ ! -s "$PGDATA/PG_VERSION" ]; then
  mkdir -p "$PGHOST"
  initdb --username postgres --auth trust --no-sync --no-locale
  echo 'host all all all trust' >>"$PGDATA/pg_hba.conf"
  printf "listen_addresses = '*'\nunix_socket_directories = '%s'\n" "$PGHOST" >>"$PGDATA/postgresql.conf"
  pg_ctl --options "-c listen_addresses=''" --wait start
  for file in "${0%/*}"/initdb.d/*; do
    case $file in
      *.sql) psql --username postgres --set ON_ERROR_STOP=1 --file "$file" ;;
      *) bash "$file" ;;
    esac
  done
  pg_ctl --mode fast --wait stop
fi
exec "$@"
