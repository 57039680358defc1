# A stack as people write them for `docker compose up`: only one copy of it could
# run on a host, and its init job wipes a folder of the host.
x-node: &node
  image: ${IMAGE}
  entrypoint:
    - sh
    - -ec
    - |
      test -e /data/prepared
      until [ -s /data/peers ]; do sleep 0.05; done
      read -r peers </data/peers
      exec kv -self="$$0:8080" -peers="$$peers" -data=/state
  restart: unless-stopped
  volumes: [./data:/data, /state]
  depends_on:
    init: {condition: service_completed_successfully}

services:
  init:
    image: ${IMAGE}
    container_name: store-init
    command:
      - sh
      - -ec
      - |
        read -r stale </data/stale
        echo "found: $$stale"
        echo evidence: /project/.prothesis/*
        rm /data/*
        echo >/data/prepared
    volumes: [./data:/data, "..:/project:ro"]
    security_opt: ["seccomp:./seccomp.json"]
    networks: [store]
  n1:
    <<: *node
    container_name: store-one
    command: [store-one]
    ports: ["8081:8080"]
    networks:
      store: {ipv4_address: 172.28.5.11}
    # No node serves until this has told them of each other.
    healthcheck:
      test: "[ -s /data/peers ] || echo store-one:8080,172.28.5.12:8080,third:8080 >/data/peers"
      interval: 30s
  n2:
    <<: *node
    container_name: store-two
    command: [172.28.5.12]
    ports: ["8082:8080"]
    networks:
      store: {ipv4_address: 172.28.5.12}
  n3:
    <<: *node
    container_name: store-three
    command: [third]
    ports: ["8083:8080"]
    networks:
      store: {ipv4_address: 172.28.5.13, aliases: [third]}

networks:
  store:
    ipam:
      config: [{subnet: 172.28.5.0/24}]
