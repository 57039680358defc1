services:
  primary: &bank
    x-thesis: {program: /usr/bin/python3}
    entrypoint: [python3, /server.py, primary]
    volumes: [./server.py:/server.py:ro, /data]
    environment: {BUG: none, LAG: "0.3"}
  replica:
    <<: *bank
    entrypoint: [python3, /server.py, replica]
