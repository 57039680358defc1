"""Logs in one file, with offsets from a sequence that they all share. BUG names what it gets wrong, if anything.

  no-flush  a send is acknowledged before it is in the file
  resend    every seventh send is stored twice
"""

import json
import os
import socketserver
import threading
from typing import Any

BUG = os.environ["BUG"]
PAGE = 20
lock = threading.Lock()
logs: dict[str, dict[int, int]] = {}
sequence = 1 << 52
file = open("/data/log", "a+")


def store(key: str, offset: int, value: int) -> None:
    if BUG != "no-flush":
        file.write(json.dumps([key, offset, value]) + "\n")
        file.flush()
    logs.setdefault(key, {})[offset] = value


def send(key: str, value: int) -> int:
    global sequence
    with lock:
        offset = sequence = sequence + 2
        if BUG == "resend" and value % 7 == 0:
            store(key, offset - 1, value)
        store(key, offset, value)
    return offset


def poll(key: str, start: int) -> list[tuple[int, int]]:
    with lock:
        return sorted(record for record in logs.get(key, {}).items() if record[0] >= start)[:PAGE]


class Handler(socketserver.StreamRequestHandler):
    def handle(self) -> None:
        for line in self.rfile:
            f, key, value = json.loads(line)
            answer: Any = send(key, value) if f == "send" else poll(key, value)
            self.wfile.write(json.dumps(answer).encode() + b"\n")


class Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = 64


file.seek(0)
for stored in file:
    name, sequence, element = json.loads(stored)
    logs.setdefault(name, {})[sequence] = element
Server(("", 7000), Handler).serve_forever()
