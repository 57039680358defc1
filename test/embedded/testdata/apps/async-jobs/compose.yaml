services:
  api:
    x-thesis: {program: /usr/bin/python3}
    entrypoint: [python3, /apps.py, jobs]
    volumes: [./apps.py:/apps.py:ro]
