"""Passes each of thesis's requests to server.py, on a connection of its own."""

import json
import os
import socket
import sys
from typing import Any

host, port = os.environ["THESIS_NODE"].split(":")


def perform(f: str, key: str, value: Any) -> Any:
    if f in ("setup", "role"):
        return {"type": "unsupported"}
    try:
        server = socket.create_connection((host, int(port)))
    except OSError as error:
        return {"type": "fail", "error": str(error)}
    try:
        with server:
            server.sendall(json.dumps([f, key, value]).encode() + b"\n")
            return json.loads(server.makefile().readline())
    except (OSError, ValueError) as error:
        return {"type": "info", "error": str(error)}


for line in sys.stdin:
    request = json.loads(line)
    reply = perform(request["f"], request.get("key"), request.get("value"))
    print(json.dumps({"id": request["id"], **reply}), flush=True)
