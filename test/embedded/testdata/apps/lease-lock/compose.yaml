services:
  redis:
    x-thesis: {program: redis-server}
    entrypoint: [redis-server, --protected-mode, "no", --save, ""]
  store:
    x-thesis: {program: /usr/bin/python3}
    entrypoint: [python3, /apps.py, documents]
    volumes: [./apps.py:/apps.py:ro]
    environment: {FENCE: "${FENCE:-on}"}
  worker:
    x-thesis: {program: /usr/bin/python3}
    entrypoint: [python3, /apps.py, worker]
    volumes: [./apps.py:/apps.py:ro]
    deploy: {replicas: 2}
    depends_on: [redis, store]
