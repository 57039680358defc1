"""Passes each request on to server.py."""

import json
import os
import socket
import sys
from typing import Any

host, port = os.environ["THESIS_NODE"].split(":")


def perform(request: dict[str, Any]) -> dict[str, Any]:
    if request["f"] not in ("send", "poll"):
        return {"type": "unsupported"}
    try:
        server = socket.create_connection((host, int(port)))
    except OSError as error:
        return {"type": "fail", "error": str(error)}
    try:
        with server:
            server.sendall(json.dumps([request["f"], request["key"], request["value"]]).encode() + b"\n")
            return {"type": "ok", "value": json.loads(server.makefile().readline())}
    except (OSError, ValueError) as error:
        return {"type": "info", "error": str(error)}


for line in sys.stdin:
    asked = json.loads(line)
    print(json.dumps({"id": asked["id"], **perform(asked)}), flush=True)
