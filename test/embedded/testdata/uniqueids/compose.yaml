services:
  server:
    x-thesis: {program: /usr/bin/python3}
    entrypoint: [python3, /server.py]
    environment: {BUG: "${BUG:-}"}
    volumes: [/data, ./server.py:/server.py:ro]
