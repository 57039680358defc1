# Two replicas of an API behind nginx, on PostgreSQL. Each service runs the host's program (Debian: nginx-light,
# python3, postgresql), or else its image.
services:
  proxy:
    image: ${NGINX_IMAGE:-nginx:1.27}
    x-thesis: {program: /usr/sbin/nginx}
    user: nobody
    entrypoint: [nginx, -e, stderr, -c, /app/nginx.conf]
    volumes: [./nginx.conf:/app/nginx.conf:ro]
    depends_on: [api1, api2]

  api1: &api
    image: ${PYTHON_IMAGE:-python:3.13-slim}
    x-thesis: {program: /usr/bin/python3}
    entrypoint: [python3, /app/api.py]
    environment:
      BUG: ${BUG:-none}
      DATABASE_URL: postgresql://postgres@db/postgres
    volumes: [./api.py:/app/api.py:ro, ./postgres.py:/app/postgres.py:ro]
    depends_on: [db]

  api2: *api

  db:
    image: ${POSTGRES_IMAGE:-postgres:17}
    x-thesis: {program: sh, requires: initdb|/usr/lib/postgresql/*/bin/initdb}
    # PostgreSQL refuses to run as root.
    user: nobody
    environment: {PGDATA: /tmp/pgdata}
    volumes: [./schema.sql:/app/schema.sql:ro]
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
          postgres --single -j -c exit_on_error=on postgres < /app/schema.sql
        fi
        # The timeout frees the rows that a paused replica has locked.
        exec postgres -c listen_addresses='*' -c unix_socket_directories= -c shared_buffers=16MB \
          -c idle_in_transaction_session_timeout=400ms
