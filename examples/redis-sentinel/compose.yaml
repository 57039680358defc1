# An unmodified Redis primary, two replicas and three Sentinels: the programs on PATH
# (Debian: redis-server, redis-sentinel), or else the image.
x-redis: &redis
  image: ${REDIS_IMAGE:-redis:7.4}
  x-thesis: {program: redis-server}
  entrypoint: redis-server --dir /data --protected-mode no --save "" --repl-diskless-sync-delay 0
  volumes: [/data]

x-replica: &replica
  <<: *redis
  command: --replicaof r1 6379
  depends_on: [r1]
  healthcheck:
    test: case $$(redis-cli info replication) in *role:master* | *master_link_status:up*) ;; *) exit 1 ;; esac

x-sentinel: &sentinel
  image: ${REDIS_IMAGE:-redis:7.4}
  x-thesis: {program: sh, requires: [redis-server, redis-sentinel, redis-cli]}
  # A Sentinel rewrites its configuration, so each has its own. The short
  # timeouts let a failover take seconds.
  entrypoint:
    - sh
    - -ec
    - |
      [ -e /data/sentinel.conf ] || echo 'protected-mode no
      sentinel resolve-hostnames yes
      sentinel monitor main r1 6379 2
      sentinel down-after-milliseconds main 500
      sentinel failover-timeout main 2000' > /data/sentinel.conf
      exec redis-sentinel /data/sentinel.conf
  volumes: [/data]
  depends_on:
    r2: {condition: service_healthy}
    r3: {condition: service_healthy}
  # No failover can happen until the Sentinels have found each other.
  healthcheck:
    test: case $$(redis-cli -p 26379 info sentinel) in *slaves=2,sentinels=3*) ;; *) exit 1 ;; esac

services:
  r1: *redis
  r2: *replica
  r3: *replica
  s1: *sentinel
  s2: *sentinel
  s3: *sentinel
