"""A service of counters that logs each add before it answers. With $BUG, a restart counts the log twice."""

import collections
import json
import os
import socketserver
import threading

BUG = os.environ.get("BUG", "")
counters: collections.Counter[str] = collections.Counter()
mutex = threading.Lock()
log = open("/data/log", "a+", buffering=1)


class Handler(socketserver.StreamRequestHandler):
    def handle(self) -> None:
        f, key, value = json.loads(self.rfile.readline())
        with mutex:
            if f == "read":
                value = counters.get(key)
            else:
                log.write(json.dumps([key, value]) + "\n")
                counters[key] += value
        self.wfile.write(json.dumps({"type": "ok", "value": value}).encode() + b"\n")


log.seek(0)
for line in log:
    key, amount = json.loads(line)
    counters[key] += 2 * amount if BUG == "replayed" else amount
socketserver.TCPServer.allow_reuse_address = True
socketserver.TCPServer.request_queue_size = 64
socketserver.ThreadingTCPServer(("", 7000), Handler).serve_forever()
