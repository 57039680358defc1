name: names
x-server: &server
  extends: {file: common.yaml, service: server}
  expose: [80]
  healthcheck: {test: [CMD, busybox, nc, 127.0.0.1, "80"], interval: 500ms, retries: 100}

services:
  web:
    <<: *server
    environment: {ROLE: web}
    container_name: names-front-door
    hostname: www
    networks:
      front: {aliases: [shop, api.corp.test]}
      back: {aliases: [inner]}
  pool: {<<: *server, environment: {ROLE: pool}, deploy: {replicas: 2}, networks: [front]}
  db: {<<: *server, environment: {ROLE: db}, networks: [back]}
  outer:
    extends: {file: common.yaml, service: job}
    networks: [front]
    dns_search: [corp.test]
    extra_hosts: ["fixed:127.0.0.1"]
    links: ["web:linked"]
    depends_on: {web: &healthy {condition: service_healthy}, pool: *healthy, db: *healthy}
    command:
      - reach web
      - reach shop
      - reach linked
      - reach api
      - reach db
      - dns web
      - dns WEB
      - dns www
      - dns names-front-door
      - dns web.names_front
      - dns shop.names_front
      - dns web.names_back
      - dns inner
      - dns db
      - dns pool
      - dns names-pool-2
      - dns pool.names_front
      - dns nowhere
      - refusal nowhere
      - reverse web
      - reverse pool
      - resolver nameserver
      - resolver search
      - resolver options
      - grep -o ^.*fixed /etc/hosts
      - grep -c web /etc/hosts
  inner:
    extends: {file: common.yaml, service: job}
    networks: [back]
    depends_on: {web: *healthy, pool: *healthy, db: *healthy}
    command: [reach db, dns web, dns shop, dns pool, dns db.names_back, reverse web, reverse db]

networks: {front: , back: }
