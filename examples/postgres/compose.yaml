# One unmodified PostgreSQL: the host's (Debian: postgresql), or else the image.
services:
  db:
    image: ${POSTGRES_IMAGE:-postgres:17}
    x-thesis: {program: sh, requires: initdb|/usr/lib/postgresql/*/bin/initdb}
    # PostgreSQL refuses to run as root.
    user: nobody
    environment:
      PGDATA: /tmp/pgdata
      SYNCHRONOUS_COMMIT: ${SYNCHRONOUS_COMMIT:-on}
    entrypoint:
      - sh
      - -ec
      - |
        # Debian keeps these programs off PATH, in a folder for each major version.
        for dir in /usr/lib/postgresql/*/bin; do PATH=$$dir:$$PATH; done
        if [ ! -d "$$PGDATA" ]; then
          initdb --username=postgres --auth=trust --no-locale
          echo 'host all all all trust' > "$$PGDATA/pg_hba.conf"
          sync "$$PGDATA/pg_hba.conf"
        fi
        exec postgres -c listen_addresses='*' -c unix_socket_directories= \
          -c shared_buffers=16MB -c deadlock_timeout=20ms -c log_min_messages=log \
          -c log_min_error_statement=panic -c synchronous_commit="$$SYNCHRONOUS_COMMIT"
