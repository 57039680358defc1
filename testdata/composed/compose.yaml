# Written as people write Compose files, with nothing in it for thesis.
version: "3.8"

x-node: &node
  build: .
  restart: unless-stopped
  init: true
  entrypoint: [./bin/steps]
  ulimits: {nofile: 512}
  tmpfs: [/run]
  secrets: [token]
  env_file: node.env
  depends_on:
    prepare: {condition: service_completed_successfully}

services:
  prepare:
    build: .
    entrypoint: [./bin/steps]
    command: [prepare, /all]
    volumes: [./data:/all]

  n1:
    <<: *node
    container_name: demo-first
    command: [node, "172.29.0.11:8080"]
    ports: ["18081:8080"]
    volumes: [./data/n1:/data, "meeting:/meeting"]
    networks: {ring: {ipv4_address: 172.29.0.11}}

  n2:
    <<: *node
    container_name: demo-second
    command: [node, "demo-second:8080"]
    ports: ["18082:8080"]
    volumes: [./data/n2:/data, "meeting:/meeting"]
    networks: {ring: {ipv4_address: 172.29.0.12}}

  n3:
    <<: *node
    container_name: demo-third
    hostname: gamma
    command: [node, "gamma:8080"]
    ports: ["18083:8080"]
    volumes: ["${PWD}/data/n3:/data", "meeting:/meeting"]
    networks: {ring: {ipv4_address: 172.29.0.13}}
    # No node serves until this has formed the cluster.
    healthcheck:
      test: [CMD, ./bin/steps, form, "172.29.0.11:8080", "demo-second:8080", "gamma:8080"]
      interval: 30s

  dashboard:
    image: example.test/dashboard
    volumes: [/var/run/docker.sock:/var/run/docker.sock]

volumes:
  meeting:

secrets:
  token: {environment: TOKEN}

networks:
  ring:
    ipam:
      config: [{subnet: 172.29.0.0/16}]
