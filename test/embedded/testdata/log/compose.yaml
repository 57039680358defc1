services:
  store:
    x-thesis: {program: /usr/bin/python3}
    entrypoint: [python3, /server.py]
    environment: {BUG: "${BUG:-none}"}
    volumes: [/data, ./server.py:/server.py:ro]
