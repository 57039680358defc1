services:
  store: &app
    x-thesis: {program: /usr/bin/python3}
    entrypoint: [python3, /apps.py, register]
    volumes: [./apps.py:/apps.py:ro, /data]
  a: &replica
    <<: *app
    entrypoint: [python3, /apps.py, replica]
    environment: {REFUSED: 0 0, KEYS: .}
  b: *replica
