services:
  store:
    image: python:3.13-slim
    x-thesis: {program: python3}
    entrypoint: [python3, /app/server.py]
    environment: {BUG: "${BUG:-}"}
    volumes: [/data, ./server.py:/app/server.py:ro]
