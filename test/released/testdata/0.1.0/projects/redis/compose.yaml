# One unmodified Redis. The embedded backend runs the redis-server on PATH
# (Debian: redis-server); the docker backend runs the image.
services:
  redis:
    image: ${REDIS_IMAGE:-redis:7.4}
    x-thesis: {program: redis-server}
    entrypoint: [redis-server]
    command: >
      --dir /data --protected-mode no --save ""
      --appendonly yes --appendfsync ${APPENDFSYNC:-always}
    volumes: [/data]
