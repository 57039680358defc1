"""A lock service that logs each change before it answers. With $BUG, it grants a lock that is held."""

import json
import os
import socketserver
import threading
from typing import Any

BUG = os.environ.get("BUG", "")
holders: dict[str, int] = {}
last = 0
mutex = threading.Lock()
log = open("/data/log", "a+", buffering=1)


def apply(f: str, key: str, token: int) -> None:
    global last
    if f == "acquire":
        holders[key], last = token, token
    else:
        holders.pop(key, None)


def perform(f: str, key: str, token: Any) -> dict[str, Any]:
    if f == "acquire":
        if key in holders and BUG != "unchecked":
            return {"type": "fail", "error": "held"}
        token = last + 1
    elif holders.get(key) != token:
        return {"type": "fail", "error": "not the holder"}
    log.write(json.dumps([f, key, token]) + "\n")
    apply(f, key, token)
    return {"type": "ok", "value": token}


class Handler(socketserver.StreamRequestHandler):
    def handle(self) -> None:
        request = json.loads(self.rfile.readline())
        with mutex:
            reply = perform(*request)
        self.wfile.write(json.dumps(reply).encode() + b"\n")


log.seek(0)
for line in log:
    apply(*json.loads(line))
socketserver.TCPServer.allow_reuse_address = True
socketserver.TCPServer.request_queue_size = 64
socketserver.ThreadingTCPServer(("", 7000), Handler).serve_forever()
