"""A small durable store, standing in for your system: one JSON call a line, over TCP."""

import json
import os
import socketserver
import sys
import threading
from typing import Any

registers: dict[str, int] = {}
lists: dict[str, list[int]] = {}
lock = threading.Lock()


def apply(verb: str, key: str, argument: Any) -> Any:
    if verb == "get":
        return registers.get(key)
    if verb == "put":
        registers[key] = argument
    elif verb == "swap":
        if registers.get(key) != argument[0]:
            return False
        registers[key] = argument[1]
    elif verb == "push":
        lists.setdefault(key, []).append(argument)
    else:
        return list(lists.get(key, []))
    return True


class Handler(socketserver.StreamRequestHandler):
    """Takes a list of [verb, key, argument] steps, and applies them all at once."""

    def handle(self) -> None:
        for line in self.rfile:
            if not line.endswith(b"\n"):
                return
            steps = json.loads(line)
            with lock:
                if any(verb not in ("get", "list") for verb, _, _ in steps):
                    log.write(line)
                    log.flush()
                    os.fsync(log.fileno())
                results = [apply(*step) for step in steps]
            self.wfile.write(json.dumps(results).encode() + b"\n")


class Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    request_queue_size = 128

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exc_info()[1], ConnectionError):
            super().handle_error(request, client_address)


log = open(sys.argv[1], "a+b")
os.fsync(os.open(os.path.dirname(sys.argv[1]), os.O_RDONLY))
log.seek(0)
# A last line that a crash cut short was never acknowledged.
whole = log.read().rpartition(b"\n")
log.truncate(len(whole[0] + whole[1]))
for entry in whole[0].splitlines():
    for step in json.loads(entry):
        apply(*step)
Server(("", 7000), Handler).serve_forever()
