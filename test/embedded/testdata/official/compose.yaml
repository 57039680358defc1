services:
  web:
    image: ${REGISTRY}/nginx:1
    ports: ["8000:80"]
    volumes: [./site.conf:/etc/nginx/conf.d/default.conf:ro]
    depends_on: [app]
  app:
    image: ${REGISTRY}/app:1
    command: ["-self=app:8080", "-peers=app:8080", "-data=${DATA:-/data}"]
    volumes: [app:/data]
    depends_on:
      db: {condition: service_healthy}
      cache: {condition: service_started}
  db:
    image: ${REGISTRY}/postgres:1
    command: [postgres, -c, shared_buffers=16MB]
    healthcheck: {test: pg_isready --host 127.0.0.1 --username postgres, interval: 10s}
  cache:
    image: ${REGISTRY}/redis:1
    command: redis-server --protected-mode no --appendonly yes --appendfsync always

volumes:
  app:
