# One unmodified Redis: the redis-server on PATH (Debian: redis-server), or else the image.
services:
  redis:
    image: ${REDIS_IMAGE:-redis:7.4}
    x-thesis: {program: redis-server}
    entrypoint: [redis-server]
    command: >
      --dir /data --protected-mode no --save ""
      --appendonly yes --appendfsync ${APPENDFSYNC:-always}
    volumes: [/data]
