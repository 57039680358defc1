services:
  store:
    x-thesis: {program: /usr/bin/python3}
    entrypoint: [python3, /apps.py, register]
    volumes: [./apps.py:/apps.py:ro]
