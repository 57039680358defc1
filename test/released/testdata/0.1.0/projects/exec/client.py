"""Turns thesis's requests into calls to server.py: one JSON line in, one out."""

import json
import os
import socket
import sys
from typing import Any

host, port = os.environ["THESIS_NODE"].split(":")
read = "list" if os.environ["THESIS_WORKLOAD"] == "set" else "get"
VERBS = {"read": read, "write": "put", "cas": "swap", "add": "push", "append": "push", "r": "list"}


def perform(f: str, key: str, value: Any) -> dict[str, Any]:
    if f in ("setup", "role"):
        return {"type": "unsupported"}
    steps = value if f == "txn" else [[f, key, value]]
    try:
        server = socket.create_connection((host, int(port)))
    except OSError as error:
        return {"type": "fail", "error": str(error)}  # Nothing was sent, so it certainly did not happen.
    try:
        with server:
            server.sendall(json.dumps([[VERBS[g], k, v] for g, k, v in steps]).encode() + b"\n")
            results = json.loads(server.makefile().readline())
    except (OSError, ValueError) as error:
        return {"type": "info", "error": str(error)}  # It may have happened. Never send it again.
    if f == "cas" and not results[0]:
        return {"type": "fail", "error": "mismatch"}
    if f == "txn":
        return {"type": "ok", "value": [[g, k, got if g == "r" else v] for (g, k, v), got in zip(steps, results)]}
    return {"type": "ok", "value": results[0] if f == "read" else value}


for line in sys.stdin:
    request = json.loads(line)
    reply = perform(request["f"], request.get("key"), request.get("value"))
    print(json.dumps({"id": request["id"], **reply}), flush=True)
