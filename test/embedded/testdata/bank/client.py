"""Passes each of thesis's requests to server.py."""

import json
import os
import socket
import sys
from typing import Any

host, port = os.environ["THESIS_NODE"].split(":")


def perform(line: str) -> Any:
    if json.loads(line)["f"] in ("setup", "role"):
        return {"type": "unsupported"}
    try:
        server = socket.create_connection((host, int(port)))
    except OSError as error:
        return {"type": "fail", "error": str(error)}
    try:
        with server:
            server.sendall(line.encode())
            return json.loads(server.makefile().readline())
    except (OSError, ValueError) as error:
        return {"type": "info", "error": str(error)}


for line in sys.stdin:
    print(json.dumps({"id": json.loads(line)["id"], **perform(line)}), flush=True)
