# PostgreSQL with a health check and a migration job. POSTGRES is the folder of its programs, and IMAGE holds them.
x-postgres: &postgres
  build: {context: image, args: [IMAGE]}
  environment: {PATH: "${POSTGRES}:/usr/sbin:/usr/bin:/bin", PGDATA: /data/pg, PGHOST: /data/sockets}

services:
  db:
    <<: *postgres
    x-thesis: {program: bash}
    user: "${DB_USER:-0}"
    entrypoint: [bash, /image/entrypoint.sh]
    command: [postgres]
    volumes: [/data, "./image:/image:ro"]
    healthcheck: {test: pg_isready --username postgres, interval: 10s}
  migrate:
    <<: *postgres
    x-thesis: {program: sh, job: true}
    entrypoint: [sh, -c, "psql --host db --username postgres --command 'ALTER TABLE accounts ADD name text'"]
    depends_on: {db: {condition: service_healthy}}
