"""Queues that keep a journal. Each request is one JSON line, and so is its answer. $BUG plants a bug."""

import json
import os
import socketserver
import threading
from collections import defaultdict, deque

JOURNAL = "/data/journal"
UNJOURNALED = {"forgets-enqueues": "enqueue", "forgets-dequeues": "dequeue"}.get(os.environ.get("BUG", ""))
queues: defaultdict[str, deque[int]] = defaultdict(deque)
lock = threading.Lock()
journal = open(JOURNAL, "ab", buffering=0)


def note(f: str, key: str, element: int) -> None:
    if f != UNJOURNALED:
        journal.write(json.dumps([f, key, element]).encode() + b"\n")


def perform(f: str, key: str, element: int) -> int | None:
    if f == "enqueue":
        queues[key].append(element)
    elif queues[key]:
        element = queues[key].popleft()
    else:
        return None
    note(f, key, element)
    return element


class Handler(socketserver.StreamRequestHandler):
    def handle(self) -> None:
        for line in self.rfile:
            with lock:
                answer = perform(*json.loads(line))
            self.wfile.write(json.dumps(answer).encode() + b"\n")


class Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    request_queue_size = 64


with open(JOURNAL) as lines:
    for f, key, element in map(json.loads, lines):
        if f == "enqueue":
            queues[key].append(element)
        elif element in queues[key]:
            queues[key].remove(element)
Server(("", 7000), Handler).serve_forever()
