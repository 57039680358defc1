# The store runs with the python3 on PATH, or else in the image.
services:
  store:
    image: ${PYTHON_IMAGE:-python:3.13-slim}
    x-thesis: {program: python3}
    entrypoint: [python3, /app/server.py, /data/log]
    volumes: [/data, ./server.py:/app/server.py:ro]
