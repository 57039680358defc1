"""A bank that logs each transfer before it answers, and a replica that follows it LAG seconds behind.

BUG=overdraft checks the funds before it takes its lock, BUG=torn lets a read in between debit and credit, and
BUG=forget logs only the open.
"""

import json
import os
import socket
import socketserver
import sys
import threading
import time
from typing import Any

BUG, LAG = os.environ.get("BUG"), float(os.environ.get("LAG") or 0)
IS_REPLICA = sys.argv[1] == "replica"
lock = threading.Lock()
balances: list[int] = []


def ask_primary(request: dict[str, Any]) -> Any:
    with socket.create_connection(("primary", 7000), timeout=1) as primary:
        primary.sendall(json.dumps(request).encode() + b"\n")
        return json.loads(primary.makefile().readline())


def follow() -> None:
    while True:
        try:
            threading.Timer(LAG, balances.__setitem__, (slice(None), ask_primary({"f": "read"})["value"])).start()
        except (OSError, ValueError, KeyError):  # The primary is down, or not open yet.
            pass
        time.sleep(0.05)


def save() -> None:
    with open("/data/next", "w") as file:
        json.dump(balances, file)
    os.replace("/data/next", "/data/balances")


def transfer(source: int, target: int, amount: int) -> bool:
    funded = balances[source] >= amount
    if BUG == "overdraft":
        time.sleep(0.02)
    with lock:
        if not (funded if BUG == "overdraft" else balances[source] >= amount):
            return False
        balances[source] -= amount
        if BUG == "torn":
            time.sleep(0.005)
        balances[target] += amount
        if BUG != "forget":
            save()
    return True


def answer(request: dict[str, Any]) -> Any:
    f, value = request["f"], request.get("value", [])
    if f == "read" and not balances:
        return {"type": "fail", "error": "no balances yet"}
    if f == "read" and BUG == "torn":
        return {"type": "ok", "value": list(balances)}
    if f != "read" and IS_REPLICA:
        return ask_primary(request)
    if f == "transfer":
        paid = transfer(value["from"], value["to"], value["amount"])
        return {"type": "ok"} if paid else {"type": "fail", "error": "insufficient"}
    with lock:
        if f == "open" and not balances:
            balances.extend(value)
            save()
        return {"type": "ok", "value": list(balances)}


class Handler(socketserver.StreamRequestHandler):
    def handle(self) -> None:
        try:
            reply = answer(json.loads(self.rfile.readline()))
        except (OSError, ValueError):
            reply = {"type": "info", "error": "bad gateway"}
        try:
            self.wfile.write(json.dumps(reply).encode() + b"\n")
        except OSError:
            pass


if IS_REPLICA:
    threading.Thread(target=follow, daemon=True).start()
elif os.path.exists("/data/balances"):
    with open("/data/balances") as saved:
        balances.extend(json.load(saved))
socketserver.ThreadingTCPServer.allow_reuse_address = True
socketserver.ThreadingTCPServer.request_queue_size = 64
socketserver.ThreadingTCPServer(("", 7000), Handler).serve_forever()
